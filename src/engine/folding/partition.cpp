#include "engine/folding/partition.h"

#include <algorithm>
#include <tuple>

namespace rankcast::folding {
namespace {

using Colours = std::vector<std::uint32_t>;

/// Splits classes until each member's neighbours are of the same classes as its fellows'.
class Refinement {
 public:
  explicit Refinement(const SoloTimings& timings) : timings_(timings), ranks_(timings.role_of) {
    colour_by_collective_times();
    colour_by_send_times();
  }

  /// Returns false if it gives up.
  bool run() {
    constexpr int most_rounds = 256;
    std::pair<std::uint32_t, std::uint32_t> classes;
    for (int round = 0; round < most_rounds; ++round) {
      const std::uint32_t groups = refine_groups();
      const std::pair refined(refine_ranks(), groups);
      if (std::size_t{2} * refined.first > ranks_.size()) {
        return false;
      }
      if (std::exchange(classes, refined) == refined) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] Partition partition() const {
    return {twins<Rank>(ranks_), twins<GroupId>(groups_)};
  }

 private:
  template <typename Twin>
  static std::vector<Twin> twins(const Colours& colours) {
    std::vector<Twin> first(colours.size());
    std::vector<Twin> twin_of;
    for (const std::uint32_t colour : colours) {
      first[colour] = std::min(first[colour], Twin(twin_of.size()));
      twin_of.push_back(first[colour]);
    }
    return twin_of;
  }

  void colour_by_collective_times() {
    Numbering<std::pair<std::uint32_t, std::vector<const plan::Schedule*>>> group_colours;
    Numbering<std::tuple<std::uint32_t, std::uint32_t, std::vector<Time>>> rank_colours;
    std::vector<Colours> by_slot(ranks_.size());
    std::vector<Time> ends;
    for (std::size_t index = 0; index < timings_.groups.size(); ++index) {
      const GroupTimings& group = timings_.groups[index];
      groups_.push_back(group_colours({group.cast, group.schedules}));
      for (std::size_t member = 0; member < group.slots.size(); ++member) {
        ends.clear();
        for (const SoloTimes& times : group.times) {
          ends.push_back(times.ends[member]);
        }
        const std::uint32_t rank = timings_.run.groups[index].members[member].index();
        by_slot[rank].push_back(rank_colours({ranks_[rank], group.slots[member], ends}));
      }
    }
    Numbering<Colours> colours;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      std::ranges::sort(by_slot[rank]);
      by_slot[rank].push_back(ranks_[rank]);
      ranks_[rank] = colours(by_slot[rank]);
    }
  }

  void colour_by_send_times() {
    Numbering<std::vector<std::int64_t>> colours;
    std::vector<std::int64_t> key;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      key.assign(1, ranks_[rank]);
      for (const RouteId route : timings_.route_of[rank]) {
        if (route.valid()) {
          key.insert(key.end(), {timings_.routes.latency(route).count(),
                                 timings_.routes.bottleneck(route).count()});
        }
      }
      ranks_[rank] = colours(key);
    }
  }

  std::uint32_t refine_groups() {
    Numbering<Colours> colours;
    Colours key;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      key.assign(1, groups_[group]);
      for (std::size_t member = 0; member < timings_.groups[group].slots.size(); ++member) {
        key.push_back(ranks_[timings_.run.groups[group].members[member].index()]);
      }
      groups_[group] = colours(key);
    }
    return colours.size();
  }

  std::uint32_t refine_ranks() {
    Numbering<Colours> colours;
    Colours refined;
    Colours key;
    for (const RankProgram& rank_program : timings_.run.rank_programs) {
      const Role& role = timings_.role(rank_program.rank);
      key.assign(1, ranks_[rank_program.rank.index()]);
      for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
        key.push_back(role.collectives[slot].empty() ? none
                                                     : groups_[rank_program.groups[slot].index()]);
      }
      for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
        key.push_back(role.talks_to[slot] ? ranks_.at(rank_program.peers[slot].index()) : none);
      }
      refined.push_back(colours(key));
    }
    ranks_ = std::move(refined);
    return colours.size();
  }

  const SoloTimings& timings_;
  Colours ranks_;
  Colours groups_;
};

std::vector<Rank> peers_in_use(const SoloTimings& timings, Rank rank) {
  std::vector<Rank> peers;
  const RankProgram& rank_program = timings.run.rank_programs[rank.index()];
  for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
    if (timings.role(rank).talks_to[slot]) {
      peers.push_back(rank_program.peers[slot]);
    }
  }
  std::ranges::sort(peers);
  peers.erase(std::unique(peers.begin(), peers.end()), peers.end());
  return peers;
}

template <typename Value>
bool all_differ(std::vector<Value>& values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

bool tells_neighbours_apart(const SoloTimings& timings, const Partition& partition,
                            const RankProgram& rank_program) {
  std::vector<GroupId> groups;
  for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
    if (!timings.role(rank_program.rank).collectives[slot].empty()) {
      groups.push_back(partition.group_twin[rank_program.groups[slot].index()]);
    }
  }
  std::vector<Rank> twins{partition.rank_twin[rank_program.rank.index()]};
  for (const Rank peer : peers_in_use(timings, rank_program.rank)) {
    if (!std::ranges::binary_search(peers_in_use(timings, peer), rank_program.rank)) {
      return false;
    }
    twins.push_back(partition.rank_twin[peer.index()]);
  }
  return all_differ(groups) && all_differ(twins);
}

}  // namespace

std::optional<Partition> find_partition(const SoloTimings& timings) {
  Refinement refinement(timings);
  if (!refinement.run()) {
    return std::nullopt;
  }
  Partition partition = refinement.partition();
  const bool usable =
      std::ranges::all_of(timings.run.rank_programs, [&](const RankProgram& rank_program) {
        return tells_neighbours_apart(timings, partition, rank_program);
      });
  return usable ? std::optional(std::move(partition)) : std::nullopt;
}

}  // namespace rankcast::folding
