#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/folding/partition.h"
#include "engine/network/crossing.h"

namespace rankcast::folding {

/// The run with one rank and one group for each class. It needs no network: a collective is a
/// delay for each member, and a send replays the time that it takes undisturbed.
class FoldedRun final : public Planner {
 public:
  FoldedRun(const SoloTimings& timings, const Partition& partition);

  /// Throws what the observer throws, or the error of a deadlock.
  WorkCounters run(Observer& observer);

  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;

  /// For each member of a real group that names a class, its place in the folded group.
  [[nodiscard]] const std::vector<std::uint32_t>& places_in(GroupId group) const {
    return groups_.at(group).places;
  }
  /// How long a send's bytes are on the wire.
  [[nodiscard]] Time wire_time(Rank rank, const Node& send) const;
  /// The time and the number of the sends of all ranks.
  void total_messages(Unfolding& unfolding) const;

 private:
  struct FoldedGroup {
    Group group;
    std::vector<std::uint32_t> places;
    std::vector<std::shared_ptr<const plan::Schedule>> schedules;  ///< By call.
  };

  void add_group(GroupId id);
  void add_rank_program(RankProgram rank_program);
  [[nodiscard]] Crossing crossing_of(Rank rank, const Node& send) const;

  const SoloTimings& timings_;
  const Partition& partition_;
  std::map<GroupId, FoldedGroup> groups_;
  std::vector<RankProgram> rank_programs_;
};

}  // namespace rankcast::folding
