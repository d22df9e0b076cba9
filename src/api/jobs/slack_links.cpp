#include "api/jobs/slack_links.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "cluster/router.h"
#include "engine/fast/bindings.h"
#include "plan/outline.h"

namespace rankcast {
namespace {

std::set<std::uint32_t> slots_sent_to(const Program& program) {
  std::set<std::uint32_t> slots;
  for (const Node& node : program.nodes) {
    if (node.kind == NodeKind::send) {
      slots.insert(node.slot);
    }
  }
  return slots;
}

class SlackFinder {
 public:
  explicit SlackFinder(const std::deque<PreparedJob>& jobs)
      : cluster_(jobs.front().cluster()), users_(cluster_.links.size()) {
    for (const PreparedJob& job : jobs) {
      for (const LinkId link : job.alone.used_links()) {
        ++users_[link.index()];
      }
    }
    for (const PreparedJob& job : jobs) {
      std::vector<LinkId> shared = job.alone.used_links();
      std::erase_if(shared, [&](LinkId link) { return !is_shared(link); });
      if (!shared.empty() && !add_routes(job)) {
        std::ranges::for_each(shared, [&](LinkId link) { give_up(link); });
      }
    }
  }

  [[nodiscard]] std::vector<LinkId> slack_links() const {
    std::vector<LinkId> slack;
    for (const auto& [id, sides] : feeders_) {
      const Link& link = cluster_.links[id.index()];
      if (link.history == 0 && std::ranges::any_of(sides, [&](const Feeders& side) {
            return side.is_complete && side.total <= link.bandwidth.count();
          })) {
        slack.push_back(id);
      }
    }
    return slack;
  }

 private:
  /// On one side of a shared link, a link that limits each route over it.
  struct Feeders {
    std::set<LinkId> links;
    Int128 total = 0;
    bool is_complete = true;
  };

  [[nodiscard]] bool is_shared(LinkId link) const {
    return users_[link.index()] > 1 && !cluster_.links[link.index()].never_full;
  }

  void give_up(LinkId link) {
    std::ranges::for_each(feeders_[link], [](Feeders& side) { side.is_complete = false; });
  }

  /// Returns false if they are too many to list.
  bool add_routes(const PreparedJob& job) {
    constexpr std::int64_t most_ops = 200'000;
    Router& router = router_ ? *router_ : router_.emplace(cluster_);
    const std::vector<Group>& groups = job.run.workload.groups;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> known;
      for (const plan::Schedule* schedule : job.alone.schedules_of(GroupId(group))) {
        if (schedule->outline && plan::ops_in_full(*schedule) > most_ops) {
          return false;
        }
        const plan::Schedule& full = schedule->outline ? *schedule->outline->in_full() : *schedule;
        for (const plan::Path& path : full.paths) {
          const bool is_tree = path.kind != plan::PathKind::unicast;
          if (is_tree || known.emplace(path.from, path.to, path.channel).second) {
            engine::route_path(router, job.cluster(), groups[group], full, path, route_);
            add_route(is_tree);
          }
        }
      }
    }
    std::map<const Program*, std::set<std::uint32_t>> sending_slots;
    for (const RankProgram& rank_program : job.run.rank_programs) {
      const auto [slots, is_new] = sending_slots.try_emplace(rank_program.program.get());
      if (is_new) {
        slots->second = slots_sent_to(*rank_program.program);
      }
      for (const std::uint32_t slot : slots->second) {
        router.unicast(job.cluster().gpu_of(rank_program.rank),
                       job.cluster().gpu_of(rank_program.peers[slot]), 0, route_);
        add_route(false);
      }
    }
    return true;
  }

  void add_route(bool is_tree) {
    const std::span<const LinkId> links = route_.links;
    for (std::size_t hop = 0; hop < links.size(); ++hop) {
      if (is_shared(links[hop]) && is_tree) {
        give_up(links[hop]);
      } else if (is_shared(links[hop])) {
        std::array<Feeders, 2>& sides = feeders_[links[hop]];
        add_narrowest(links.first(hop), sides[0]);
        add_narrowest(links.subspan(hop + 1), sides[1]);
      }
    }
  }

  void add_narrowest(std::span<const LinkId> links, Feeders& side) const {
    LinkId narrowest;
    Rate bandwidth = Rate::max();
    for (const LinkId id : links) {
      const Link& link = cluster_.links[id.index()];
      const bool keeps_its_limit = users_[id.index()] <= 1 && !link.never_full && link.history == 0;
      if (keeps_its_limit && link.bandwidth < bandwidth) {
        narrowest = id;
        bandwidth = link.bandwidth;
      }
    }
    if (!narrowest.valid()) {
      side.is_complete = false;
    } else if (side.links.insert(narrowest).second) {
      side.total += bandwidth.count();
    }
  }

  const Cluster& cluster_;
  std::optional<Router> router_;                      ///< Jobs that share no link need none.
  std::vector<std::uint32_t> users_;                  ///< By link: how many jobs use it.
  std::map<LinkId, std::array<Feeders, 2>> feeders_;  ///< Before it, and after it.
  Route route_;
};

}  // namespace

std::vector<LinkId> find_slack_links(const std::deque<PreparedJob>& jobs) {
  return SlackFinder(jobs).slack_links();
}

}  // namespace rankcast
