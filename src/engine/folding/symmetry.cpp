#include "engine/folding/symmetry.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/refinement.h"
#include "engine/fast/bindings.h"
#include "plan/outline.h"

namespace rankcast::engine {
namespace {

enum class Sort : std::uint8_t { rank, group, pair, link, seat, lane, counter, path };

/// Builds the graph that Symmetry describes.
class RunGraph {
 public:
  explicit RunGraph(const Survey& survey) : survey_(survey), run_(survey.run), router_(survey) {}

  std::optional<Symmetry> refine() && {
    add_ranks();
    add_groups();
    add_pairs();
    add_links();
    if (!tie_pairs()) {
      return std::nullopt;
    }
    result_.shared.resize(run_.groups.size());
    for (std::uint32_t group = 0; group < run_.groups.size(); ++group) {
      if (survey_.cast_of[group] != none) {
        survey_.traffic.groups[group].is_alone ? tie_lone_group(group) : tie_shared_group(group);
      }
    }
    result_.twin = std::move(graph_).twins();
    result_.copies.resize(result_.twin.size());
    for (const std::uint32_t twin : result_.twin) {
      ++result_.copies[twin];
    }
    return std::move(result_);
  }

 private:
  using Traits = std::array<std::int64_t, 3>;

  std::uint32_t add(Sort sort, std::int64_t first = 0, std::int64_t second = 0) {
    auto& [traits, colour] = latest_[static_cast<std::size_t>(sort)];
    if (const Traits own{static_cast<std::int64_t>(sort) + 1, first, second}; own != traits) {
      colour = colours_(traits = own);
    }
    return graph_.add_vertex(colour);
  }

  void add_ranks() {
    Numbering<std::tuple<double, Time, const SpeedHistory*, std::vector<std::pair<Time, Rate>>>>
        paces;
    std::tuple<double, Time, const SpeedHistory*, std::vector<std::pair<Time, Rate>>> pace;
    auto& [compute_scale, start, speeds, send_costs] = pace;
    for (const RankProgram& rank_program : run_.rank_programs) {
      const Rank rank = rank_program.rank;
      compute_scale = rank_program.compute_scale;
      start = rank_program.start;
      speeds = rank_program.speeds.get();
      send_costs.clear();
      for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
        for (const Bytes bytes : survey_.role(rank).peers[slot].simulated_sizes) {
          const plan::Path path = run_.planner.send_path(rank, rank_program.peers[slot], bytes);
          send_costs.emplace_back(path.extra_latency, path.rate_limit);
        }
      }
      add(Sort::rank, survey_.role_of[rank.index()], paces(pace));
    }
  }

  void add_groups() {
    result_.first_group = graph_.size();
    Numbering<std::pair<bool, std::vector<const plan::Schedule*>>> plans;
    std::pair<bool, std::vector<const plan::Schedule*>> key;
    for (std::size_t group = 0; group < run_.groups.size(); ++group) {
      key.first = survey_.traffic.groups[group].is_alone;
      key.second.clear();
      for (const TimedCall& call : survey_.traffic.groups[group].calls) {
        key.second.push_back(call.schedule.get());
      }
      add(Sort::group, survey_.cast_of[group], plans(key));
    }
  }

  void add_pairs() {
    result_.first_pair = graph_.size();
    for (const SendingPair& pair : survey_.pairs) {
      if (pair.route.valid()) {
        add(Sort::pair, survey_.traffic.routes.latency(pair.route).count(),
            survey_.traffic.routes.bottleneck(pair.route).count());
      } else {
        add(Sort::pair, -1);
      }
    }
  }

  void add_links() {
    result_.first_link = graph_.size();
    result_.link_vertex.assign(run_.cluster.links.size(), none);
    const auto add_each = [&](std::span<const LinkId> links) {
      for (const LinkId id : links) {
        if (std::uint32_t& vertex = result_.link_vertex[id.index()]; vertex == none) {
          const Link& link = run_.cluster.links[id.index()];
          vertex = add(Sort::link, link.bandwidth.count(),
                       link.never_full ? -1 : std::int64_t{link.history});
          result_.links.push_back(id);
        }
      }
    };
    for (const SendingPair& pair : survey_.pairs) {
      if (pair.route.valid()) {
        add_each(survey_.traffic.routes.contended_links(pair.route));
      }
    }
    for (std::size_t group = 0; group < run_.groups.size(); ++group) {
      if (!survey_.traffic.groups[group].is_alone) {
        std::ranges::for_each(survey_.contended_links[group], add_each);
      }
    }
  }

  void tie_to_links(std::uint32_t vertex, std::span<const LinkId> links) {
    for (const LinkId link : links) {
      graph_.join(vertex, result_.link_vertex[link.index()], 0);
    }
  }

  [[nodiscard]] std::uint32_t pair_vertex(Rank from, Rank to) const {
    const auto ends = [](const SendingPair& pair) { return std::pair(pair.from, pair.to); };
    const auto found = std::ranges::lower_bound(survey_.pairs, std::pair(from, to), {}, ends);
    return found == survey_.pairs.end() || ends(*found) != std::pair(from, to)
               ? none
               : result_.first_pair + static_cast<std::uint32_t>(found - survey_.pairs.begin());
  }

  bool tie_pairs() {
    std::uint32_t vertex = result_.first_pair;
    for (const SendingPair& pair : survey_.pairs) {
      if (pair.to.index() >= run_.rank_programs.size()) {
        return false;
      }
      graph_.join(vertex, pair.to.index(), 0);
      if (pair.route.valid()) {
        tie_to_links(vertex, survey_.traffic.routes.contended_links(pair.route));
      }
      ++vertex;
    }
    return std::ranges::all_of(run_.rank_programs,
                               [&](const RankProgram& program) { return tie_slots(program); });
  }

  bool tie_slots(const RankProgram& rank_program) {
    const Rank rank = rank_program.rank;
    for (std::uint32_t slot = 0; slot < rank_program.peers.size(); ++slot) {
      const Role::Peer& peer = survey_.role(rank).peers[slot];
      if (peer.sends) {
        graph_.join(rank.index(), pair_vertex(rank, rank_program.peers[slot]), 2 * slot + 1);
      }
      if (peer.receives) {
        const std::uint32_t pair = pair_vertex(rank_program.peers[slot], rank);
        if (pair == none) {
          return false;
        }
        graph_.join(rank.index(), pair, 2 * slot + 2);
      }
    }
    return true;
  }

  /// Its members' times are known, so they label the edges, and it needs no lanes.
  void tie_lone_group(std::uint32_t group) {
    const std::vector<Rank>& members = run_.groups[group].members;
    std::vector<std::int64_t> key;
    for (std::size_t member = 0; member < members.size(); ++member) {
      key.assign(1, survey_.casts[survey_.cast_of[group]].slots[member]);
      for (const TimedCall& call : survey_.traffic.groups[group].calls) {
        key.push_back(call.ends[member].count());
      }
      graph_.join(members[member].index(), result_.first_group + group, lone_members_(key));
    }
  }

  /// Members start together, so a seat follows its group and not its rank. A slow rank then
  /// delays a ring without splitting it.
  void tie_shared_group(std::uint32_t group) {
    const std::vector<Rank>& members = run_.groups[group].members;
    Symmetry::SharedGroup& shared = result_.shared[group];
    shared.seats = graph_.size();
    for (std::size_t member = 0; member < members.size(); ++member) {
      const std::uint32_t seat = add(Sort::seat);
      const std::uint32_t slot = survey_.casts[survey_.cast_of[group]].slots[member];
      graph_.join(members[member].index(), result_.first_group + group, slot);
      graph_.add_edge(seat, result_.first_group + group, 0);
      graph_.add_edge(members[member].index(), seat, slot);
    }
    std::map<std::uint32_t, std::uint32_t> paths_by_routing;
    for (const TimedCall& call : survey_.traffic.groups[group].calls) {
      const SchedulePattern& pattern = result_.patterns.of(call.schedule);
      // Calls that are wired alike have the same classes, and so can have the same vertices.
      const auto alike = std::ranges::find(shared.calls, pattern.wiring,
                                           [](const auto& other) { return other.pattern->wiring; });
      if (alike != shared.calls.end()) {
        shared.calls.push_back({&pattern, alike->lanes, alike->counters, alike->paths});
        continue;
      }
      const auto [paths, is_new] = paths_by_routing.try_emplace(pattern.routing, graph_.size());
      if (is_new) {
        add_paths(run_.groups[group], *pattern.schedule);
      }
      add_call(pattern, paths->second, shared);
    }
  }

  void add_paths(const Group& group, const plan::Schedule& schedule) {
    for (const plan::Path& path : schedule.paths) {
      const std::span<const LinkId> links = router_.route(group, schedule, path);
      tie_to_links(add(Sort::path, router_.latency().count()), links);
    }
  }

  void add_call(const SchedulePattern& pattern, std::uint32_t paths,
                Symmetry::SharedGroup& shared) {
    const auto call = std::ssize(shared.calls);
    const std::uint32_t counters = graph_.size();
    for (const std::int64_t initial : pattern.schedule->counters) {
      add(Sort::counter, initial);
    }
    shared.calls.push_back({&pattern, graph_.size(), counters, paths});
    for (std::size_t index = 0; index < pattern.lanes.size(); ++index) {
      const LanePattern& lane = pattern.lanes[index];
      const std::uint32_t vertex = add(Sort::lane, lane.colour, call);
      graph_.join(vertex, shared.seats + pattern.schedule->lanes[index].member, 0);
      for (std::uint32_t use = 0; use < lane.counters.size(); ++use) {
        graph_.join(vertex, counters + lane.counters[use], use);
      }
      for (std::uint32_t use = 0; use < lane.paths.size(); ++use) {
        graph_.join(vertex, paths + lane.paths[use], use);
      }
    }
  }

  const Survey& survey_;
  const BatchRun& run_;
  PathRouter router_;
  Refinement graph_;
  Symmetry result_;
  Numbering<Traits> colours_;
  /// By sort. Vertices come in long runs of one colour.
  std::array<std::pair<Traits, std::uint32_t>, static_cast<std::size_t>(Sort::path) + 1> latest_{};
  Numbering<std::vector<std::int64_t>> lone_members_;
};

/// The graph costs about as much as executing each op of each distinct call once.
bool can_pay_for_itself(const Survey& survey) {
  constexpr double free_ops = 1e6;
  constexpr double most_ops = 1e8;
  double ops = 0;
  double unfolded_work = 0;
  for (const RankProgram& rank_program : survey.run.rank_programs) {
    unfolded_work += static_cast<double>(rank_program.program->nodes.size());
  }
  for (std::size_t group = 0; group < survey.cast_of.size(); ++group) {
    const PlannedGroup& planned = survey.traffic.groups[group];
    std::set<std::size_t> sizes;  // Calls of one size are mostly wired alike.
    for (std::size_t call = 0; !planned.is_alone && call < planned.calls.size(); ++call) {
      const auto size = static_cast<std::size_t>(plan::ops_in_full(*planned.calls[call].schedule));
      const auto count = static_cast<double>(survey.casts[survey.cast_of[group]].calls[call].count);
      ops += sizes.insert(size).second ? static_cast<double>(size) : 0;
      unfolded_work += static_cast<double>(size) * count;
    }
  }
  return ops <= std::clamp(unfolded_work / 4, free_ops, most_ops);
}

}  // namespace

std::span<const LinkId> PathRouter::route(const Group& group, const plan::Schedule& schedule,
                                          const plan::Path& path) {
  route_path(router_, cluster_, group, schedule, path, route_);
  table_.clear();
  return table_.contended_links(table_.add(route_));
}

WeightedRoute Symmetry::fold_route(std::span<const LinkId> real_links, Time latency,
                                   std::uint32_t transfers) const {
  std::map<std::uint32_t, std::uint64_t> hops;  // By twin vertex.
  for (const LinkId link : real_links) {
    ++hops[twin[link_vertex[link.index()]]];
  }
  WeightedRoute folded{{.latency = latency}};
  for (const auto& [vertex, count] : hops) {
    folded.route.links.push_back(links[vertex - first_link]);
    folded.weights.push_back(static_cast<std::uint32_t>(count * transfers / copies[vertex]));
  }
  if (std::ranges::all_of(folded.weights, [](std::uint32_t weight) { return weight == 1; })) {
    folded.weights.clear();
  }
  return folded;
}

std::optional<Symmetry> find_symmetry(const Survey& survey) {
  return can_pay_for_itself(survey) ? RunGraph(survey).refine() : std::nullopt;
}

}  // namespace rankcast::engine
