#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "base/random.h"
#include "engine/sweep/cells.h"

namespace rankcast::engine {

/// Cells that have run to their end. With the times of their events known, any segment can be
/// timed again, in any order, which costs less than to keep its times.
class CellHistory final : public SweptRun {
 public:
  /// `traffic` owns the plans that the cells' run points to. Refuses a run that passed time_limit.
  CellHistory(std::unique_ptr<Cells> cells, std::shared_ptr<const void> traffic);

  [[nodiscard]] const Cells& cells() const { return *cells_; }

  [[nodiscard]] Time finish() const override { return finish_; }
  SweptNode node(RankNode which) override;
  [[nodiscard]] std::span<const LinkId> links_to_peer(Rank rank, std::uint32_t slot) const override;
  [[nodiscard]] std::vector<RankNode> last_nodes() const override;
  Time causes_of(RankNode which, std::vector<RankNode>& causes) override;

 private:
  struct NodeTimes {
    Time reached;
    Time start;
    Time end;
  };
  struct KeyHash {
    std::size_t operator()(std::uint64_t key) const { return mix_bits(key); }
  };

  NodeTimes times_of(RankNode which);
  /// Returns where its times begin in frame_.
  std::size_t replay(std::uint32_t cell, std::uint32_t segment);
  void add_if_ending(RankNode node, Time time, std::vector<RankNode>& causes);
  void add_collective_causes(const SweptNode& collective, std::vector<RankNode>& causes);
  /// The nodes of a collective whose `time` is `when`: the first member's of each plan.
  std::vector<RankNode> members_at(GroupId group, std::uint32_t number, Time NodeTimes::* time,
                                   Time when);

  std::shared_ptr<const void> traffic_;
  std::unique_ptr<Cells> cells_;
  Time finish_;
  Frame frame_;  ///< The segments that have been asked for lately.
  std::size_t used_times_ = 0;
  tsl::robin_map<std::uint64_t, std::size_t, KeyHash> first_times_;  ///< By cell and segment.
};

}  // namespace rankcast::engine
