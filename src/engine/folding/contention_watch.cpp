#include "engine/folding/contention_watch.h"

#include <algorithm>

namespace rankcast::folding {

ContentionWatch::ContentionWatch(const SoloTimings& timings, const Partition& partition,
                                 const FoldedRun& folded_run)
    : timings_(timings), partition_(partition), folded_run_(folded_run) {
  std::vector<std::vector<std::uint32_t>> classes_on(timings.run.cluster.links.size());
  for (std::size_t group = 0; group < timings.groups.size(); ++group) {
    std::vector<LinkId> links;
    for (const SoloTimes& times : timings.groups[group].times) {
      links.insert(links.end(), times.contended_links.begin(), times.contended_links.end());
    }
    add_user(class_of(GroupId(group)), std::move(links), classes_on);
  }
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    std::set<Rank> receivers;
    for (std::uint32_t slot = 0; slot < rank_program.peers.size(); ++slot) {
      const RouteId route = timings.route_of[rank_program.rank.index()][slot];
      if (route.valid() && receivers.insert(rank_program.peers[slot]).second) {
        const auto links = timings.routes.contended_links(route);
        add_user(class_of(rank_program.rank, slot), {links.begin(), links.end()}, classes_on);
      }
    }
  }
}

std::uint32_t ContentionWatch::class_of(GroupId group) {
  return numbers_({partition_.group_twin[group.index()].index(), none});
}

std::uint32_t ContentionWatch::class_of(Rank sender, std::uint32_t slot) {
  const Rank receiver = timings_.run.rank_programs[sender.index()].peers[slot];
  return numbers_({partition_.rank_twin[sender.index()].index(),
                   partition_.rank_twin[receiver.index()].index()});
}

void ContentionWatch::add_user(std::uint32_t user_class, std::vector<LinkId> links,
                               std::vector<std::vector<std::uint32_t>>& classes_on) {
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  UserClass& own = classes_[user_class];
  own.has_links = own.has_links || !links.empty();
  for (const LinkId link : links) {
    std::vector<std::uint32_t>& others = classes_on[link.index()];
    if (std::ranges::find(others, user_class) != others.end()) {
      own.is_own_rival = true;
      continue;
    }
    for (const std::uint32_t other : others) {
      if (own.rivals.insert(other).second) {
        classes_[other].rivals.insert(user_class);
      }
    }
    others.push_back(user_class);
  }
}

void ContentionWatch::occupy(std::uint32_t user_class, Time now, Time duration) {
  UserClass& own = classes_[user_class];
  if (duration == Time() || !own.has_links) {
    return;
  }
  const auto is_busy = [&](std::uint32_t other) { return classes_[other].busy_until > now; };
  if (own.is_own_rival || is_busy(user_class) || std::ranges::any_of(own.rivals, is_busy)) {
    throw Contention();
  }
  own.busy_until = now + duration;
}

void ContentionWatch::on_nodes(std::span<const NodeEvent> events) {
  for (const NodeEvent& event : events) {
    if (event.kind == NodeKind::send && event.phase == NodePhase::started) {
      occupy(class_of(event.rank, event.node->slot), event.time,
             folded_run_.wire_time(event.rank, *event.node));
    }
  }
}

void ContentionWatch::on_collective_start(const CollectiveStart& event) {
  if (event.schedule != nullptr) {
    occupy(class_of(event.group), event.time,
           Time(std::ranges::max(event.schedule->ops, {}, &plan::Op::amount).amount));
  }
}

}  // namespace rankcast::folding
