#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/sweep/cells.h"

namespace rankcast::engine {

/// Cells that have run to their end. With the times of their events known, any segment can be
/// timed again, in any order, which costs less than to keep its times.
class CellHistory final : public SweptRun {
 public:
  /// `traffic` owns the plans that the cells' run points to. Refuses a run that passed time_limit.
  CellHistory(std::unique_ptr<Cells> cells, std::shared_ptr<const void> traffic);

  /// Calls Observer::on_cells for all cells.
  void report_cells(Observer& observer) const;

  [[nodiscard]] Time finish() const override { return finish_; }
  SweptNode node(RankNode which) override;
  [[nodiscard]] std::vector<RankNode> last_nodes() const override;
  Time causes_of(RankNode which, std::vector<RankNode>& causes) override;

 private:
  struct NodeTimes {
    Time reached;
    Time start;
    Time end;
  };

  NodeTimes times_of(RankNode which);
  const Frame& frame_of(std::uint32_t cell, std::uint32_t segment);
  void add_if_ending(RankNode node, Time time, std::vector<RankNode>& causes);
  void add_collective_causes(const SweptNode& collective, std::vector<RankNode>& causes);
  /// The nodes of a collective whose `time` is `when`: the first member's of each plan.
  std::vector<RankNode> members_at(GroupId group, std::uint32_t number, Time NodeTimes::* time,
                                   Time when);

  std::shared_ptr<const void> traffic_;
  std::unique_ptr<Cells> cells_;
  Time finish_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Frame> frames_;  ///< By cell and segment.
  std::size_t cached_times_ = 0;
};

}  // namespace rankcast::engine
