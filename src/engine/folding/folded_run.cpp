#include "engine/folding/folded_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "cluster/changes.h"
#include "engine/folding/folded_schedule.h"
#include "engine/folding/link_twins.h"
#include "engine/folding/symmetry.h"

namespace rankcast::engine {
namespace {

/// With more than half as many classes as ranks, folding would not pay.
bool are_few(std::size_t classes, const BatchRun& run) {
  return 2 * classes <= run.rank_programs.size();
}

bool ranks_can_be_alike(const Survey& survey) {
  std::set<std::pair<double, Time>> paces;
  for (const RankProgram& rank_program : survey.run.rank_programs) {
    if (rank_program.jitter.amplitude != 0) {
      return false;
    }
    paces.insert({rank_program.compute_scale, rank_program.start});
  }
  return are_few(paces.size(), survey.run);
}

Twins twins_of_ranks_and_groups(const Symmetry& symmetry) {
  Twins twins;
  for (std::uint32_t vertex = 0; vertex < symmetry.first_group; ++vertex) {
    twins.of_rank.emplace_back(symmetry.twin[vertex]);
    twins.rank_copies.push_back(symmetry.copies[vertex]);
  }
  for (std::uint32_t vertex = symmetry.first_group; vertex < symmetry.first_pair; ++vertex) {
    twins.of_group.emplace_back(symmetry.twin[vertex] - symmetry.first_group);
    twins.group_copies.push_back(symmetry.copies[vertex]);
  }
  return twins;
}

template <typename Item>
bool have_distinct_twins(const std::set<Item>& items, const std::vector<Item>& twin_of) {
  std::set<Item> twins;
  return std::ranges::all_of(items,
                             [&](Item item) { return twins.insert(twin_of[item.index()]).second; });
}

bool tells_neighbours_apart(const Survey& survey, const Twins& twins) {
  std::map<Rank, std::set<Rank>> receivers;
  std::map<Rank, std::set<Rank>> senders;
  for (const SendingPair& pair : survey.pairs) {
    if (twins.rank_copies[pair.from.index()] > 0) {
      receivers[pair.from].insert(pair.to);
    }
    if (twins.rank_copies[pair.to.index()] > 0) {
      senders[pair.to].insert(pair.from);
    }
  }
  return std::ranges::all_of(survey.run.rank_programs, [&](const RankProgram& rank_program) {
    const Rank rank = rank_program.rank;
    if (twins.rank_copies[rank.index()] == 0) {
      return true;
    }
    std::set<GroupId> groups;
    for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
      if (!survey.role(rank).collectives[slot].empty()) {
        groups.insert(rank_program.groups[slot]);
      }
    }
    return have_distinct_twins(groups, twins.of_group) &&
           have_distinct_twins(receivers[rank], twins.of_rank) &&
           have_distinct_twins(senders[rank], twins.of_rank);
  });
}

void merge_by_link(std::vector<LinkLoad>& loads) {
  std::map<LinkId, Bytes> sums;
  for (const LinkLoad& load : loads) {
    sums[load.link] += load.bytes;
  }
  loads.clear();
  for (const auto& [link, bytes] : sums) {
    loads.push_back({link, bytes});
  }
}

}  // namespace

std::shared_ptr<const FoldedRun> FoldedRun::of(const std::shared_ptr<const Survey>& survey) {
  // Links that are not contended have no classes, and so none that could tell their histories
  // apart.
  const BatchRun& run = survey->run;
  if (!ranks_can_be_alike(*survey) ||
      (run.options.rules.capabilities().uncontended && has_changing_link(run.cluster))) {
    return nullptr;
  }
  const std::optional<Symmetry> symmetry = find_symmetry(*survey);
  if (!symmetry) {
    return nullptr;
  }
  Twins twins = twins_of_ranks_and_groups(*symmetry);
  const std::size_t classes = twins.of_rank.size() - std::ranges::count(twins.rank_copies, 0U);
  if (!are_few(classes, survey->run) || !tells_neighbours_apart(*survey, twins)) {
    return nullptr;
  }
  twins.of_link = find_link_twins(*survey, twins);
  return std::make_shared<const FoldedRun>(survey, *symmetry, std::move(twins));
}

FoldedRun::FoldedRun(std::shared_ptr<const Survey> survey, const Symmetry& symmetry, Twins twins)
    : survey_(std::move(survey)),
      twins_(std::make_shared<const Twins>(std::move(twins))),
      groups_(survey_->run.groups.size()),
      traffic_(survey_->run.cluster, survey_->run.options.rules.network, groups_.size()),
      loads_(groups_.size()),
      run_(survey_->run) {
  for (const RankProgram& rank_program : run_.rank_programs) {
    if (twins_->rank_copies[rank_program.rank.index()] > 0) {
      add_rank_program(rank_program);
    }
  }
  PathRouter router(*survey_);
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (twins_->group_copies[group] > 0 && survey_->cast_of[group] != none) {
      add_group(GroupId(group), symmetry, router);
    }
  }
  gather_loads();
  add_peers(symmetry);
  run_.groups = groups_;
  run_.rank_programs = rank_programs_;
  run_.options.planned = &traffic_;
}

void FoldedRun::add_rank_program(RankProgram rank_program) {
  const Role& role = survey_->role(rank_program.rank);
  for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
    Rank& peer = rank_program.peers[slot];
    const bool is_used = role.peers[slot].sends || role.peers[slot].receives;
    peer = is_used ? twins_->of_rank[peer.index()] : Rank();
  }
  for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
    GroupId& group = rank_program.groups[slot];
    group = role.collectives[slot].empty() ? GroupId() : twins_->of_group[group.index()];
  }
  rank_programs_.push_back(std::move(rank_program));
}

void FoldedRun::add_group(GroupId id, const Symmetry& symmetry, PathRouter& router) {
  const Group& real = survey_->run.groups[id.index()];
  Group& group = groups_[id.index()];
  group.name = real.name;
  std::set<Rank> seen;
  std::vector<std::uint32_t> members;
  for (std::uint32_t member = 0; member < real.members.size(); ++member) {
    if (const Rank twin = twins_->of_rank[real.members[member].index()]; seen.insert(twin).second) {
      members.push_back(member);
      group.members.push_back(twin);
    }
  }
  PlannedGroup& planned = traffic_.groups[id.index()] = survey_->traffic.groups[id.index()];
  planned.contended_transfers *=
      static_cast<double>(members.size()) / static_cast<double>(real.members.size());
  loads_[id.index()].resize(planned.calls.size());
  for (std::size_t call = 0; call < planned.calls.size(); ++call) {
    std::vector<Time>& ends = ends_.emplace_back();
    for (const std::uint32_t member : members) {
      ends.push_back(planned.calls[call].ends[member]);
    }
    planned.calls[call].ends = ends;
    planned.folded.push_back(std::make_shared<const RoutedSchedule>(
        fold_schedule(*survey_, symmetry, router, {id, call, members})));
    if (!planned.is_alone) {
      const std::size_t lanes = symmetry.shared[id.index()].calls[call].pattern->lanes.size() *
                                twins_->group_copies[id.index()];
      folded_lanes_ += lanes - std::min(lanes, planned.folded.back()->schedule->lanes.size());
    }
  }
}

void FoldedRun::gather_loads() {
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const std::vector<TimedCall>& calls = survey_->traffic.groups[group].calls;
    for (std::size_t call = 0; call < calls.size(); ++call) {
      for (const LinkLoad& load : calls[call].loads) {
        if (twins_->of_link[load.link.index()] == load.link) {
          loads_[twins_->of_group[group].index()][call].push_back(load);
        }
      }
    }
  }
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    for (std::size_t call = 0; call < loads_[group].size(); ++call) {
      merge_by_link(loads_[group][call]);
      traffic_.groups[group].calls[call].loads = loads_[group][call];
    }
  }
}

void FoldedRun::add_peers(const Symmetry& symmetry) {
  const RouteTable& routes = survey_->traffic.routes;
  std::map<std::pair<Rank, Rank>, Route> reported;  // By twins.
  for (const SendingPair& pair : survey_->pairs) {
    for (const LinkId link : pair.route.valid() ? routes.links(pair.route) : std::span<LinkId>()) {
      if (twins_->of_link[link.index()] == link) {
        reported[{twins_->of_rank[pair.from.index()], twins_->of_rank[pair.to.index()]}]
            .links.push_back(link);
      }
    }
  }
  for (const RankProgram& rank_program : rank_programs_) {
    const Rank rank = rank_program.rank;
    traffic_.first_peer.push_back(static_cast<std::uint32_t>(traffic_.peers.size()));
    for (std::uint32_t slot = 0; slot < rank_program.peers.size(); ++slot) {
      PlannedPeer& peer =
          traffic_.peers.emplace_back(survey_->traffic.peer(RankProgramId(rank.index()), slot));
      if (!peer.route.valid()) {
        continue;
      }
      const std::span<const LinkId> links = routes.links(peer.route);
      const std::span<const LinkId> contended = routes.contended_links(peer.route);
      const Time latency = routes.latency(peer.route);
      const WeightedRoute folded =
          contended.empty()
              ? WeightedRoute{{{links.begin(), links.end()}, latency}}
              : symmetry.fold_route(contended, latency, symmetry.copies[rank.index()]);
      peer.route = traffic_.routes.add(folded.route, folded.weights);
      peer.reported = traffic_.routes.add(reported[{rank, rank_program.peers[slot]}]);
    }
  }
}

}  // namespace rankcast::engine
