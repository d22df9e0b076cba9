#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "api/search/column.h"

namespace rankcast::layouts {

/// What the program's compute nodes take on a GPU of the usual speed.
std::vector<Time> costs_of(std::shared_ptr<const Program> program, const Scenario& scenario);

/// Which least times collectives get.
///
/// The first two come from link capacities. They hold for whichever rank of a stage is the latest
/// at each moment, so a bound must use one of them in all stages or in none. The others hold for
/// the column's own rank.
enum class Timed : std::uint8_t {
  by_gpu_links,
  by_node_links,
  none,
  within_replica,  ///< Their times alone, except between replicas, whose groups are slow to time.
  all,
};

/// The least time of each node in one stage.
class StagePrices {
 public:
  /// The column must outlive it.
  StagePrices(const Column& column, std::int64_t stage, Timed timed, Jitter jitter);

  /// For nodes that have their ids in the step, and so their own share of the jitter.
  void draw_jitter() { draws_jitter_ = true; }

  [[nodiscard]] const std::vector<Column::Slot>& slots() const { return column_.slots(stage_); }
  [[nodiscard]] Time compute(const Node& node, Time cost) const;
  CollectiveFloor collective(const Node& node);

 private:
  const Column& column_;
  std::int64_t stage_;
  Timed timed_;
  Jitter jitter_;
  bool draws_jitter_ = false;
  double gpu_scale_ = 1;
  std::map<std::tuple<std::uint32_t, Collective, Bytes, const void*>, CollectiveFloor> collectives_;
};

/// What a rank must at least do in some stretch of its program.
struct Load {
  Time compute;                              ///< In the GPU's queue.
  std::vector<CollectiveFloor> collectives;  ///< Summed by slot.
  /// For which its stage keeps the links into and out of its node busy.
  Time inwards;
  Time outwards;

  void add(const Load& other, std::int64_t times);
  /// A queue and a communicator each do one thing at a time.
  [[nodiscard]] Time least_time() const;
  [[nodiscard]] Time least_time_of_node() const { return std::max(inwards, outwards); }
};

/// The earliest ends of a generated program's nodes, which it works out in the order of their ids.
class RankPath {
 public:
  /// All must outlive it.
  RankPath(const Program& program, std::span<const Time> costs, StagePrices& prices);

  /// Goes on to the next send or receive, or to the end, where it returns null.
  const Node* advance();
  /// When that send or receive is reached.
  [[nodiscard]] Time reached() const;
  /// Moves past it.
  void end_message(Time end);

  /// When all these nodes have ended.
  [[nodiscard]] Time end_of(std::span<const std::uint32_t> nodes) const;
  /// Of any node so far.
  [[nodiscard]] Time latest_end() const;
  [[nodiscard]] const Load& load() const { return load_; }

 private:
  [[nodiscard]] std::uint32_t next() const { return static_cast<std::uint32_t>(ends_.size()); }
  void add_compute(const Node& node);
  void add_collective(const Node& node);

  const Program& program_;
  std::span<const Time> costs_;
  StagePrices& prices_;
  std::vector<Time> ends_;
  /// For a collective that starts beside compute. With the load's compute added, it is when both
  /// the collective and all compute so far have ended.
  std::vector<Time> joint_offsets_;
  /// The collectives since the last compute node, with their hindrances.
  std::vector<std::pair<std::uint32_t, Time>> just_started_;
  std::uint32_t last_compute_ = 0;
  std::vector<Time> communicator_free_;
  Load load_;
};

}  // namespace rankcast::layouts
