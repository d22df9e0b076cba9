#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "api/search/column.h"

namespace rankcast::layouts {

/// The costs of compute nodes, by their lists of kernels, which must outlive it.
class KernelPrices {
 public:
  explicit KernelPrices(const Scenario& scenario) : scenario_(scenario) {}

  Time of(const Node& node);

 private:
  const Scenario& scenario_;
  std::unordered_map<const void*, Time> on_gpu_;
  std::unordered_map<const void*, Time> on_cpu_;
};

/// Which collectives get their time alone. The others count as free, which is quicker to work out.
enum class Timed : std::uint8_t { none, within_replica, all };

/// The least time of each node on one rank of a column.
class StagePrices {
 public:
  struct Sources {
    const Scenario& scenario;
    const Column& column;
    SoloFloors& floors;
    KernelPrices& kernels;
    double jitter = 0;
  };

  StagePrices(const Sources& sources, std::int64_t stage, Timed timed);

  [[nodiscard]] std::size_t slots() const { return sources_.column.slots(stage_).size(); }
  [[nodiscard]] Time compute(const Node& node) const;
  CollectiveFloor collective(const Node& node);

 private:
  Sources sources_;
  std::int64_t stage_;
  Timed timed_;
  double gpu_scale_;
  std::map<std::tuple<std::uint32_t, Collective, Bytes, const void*>, CollectiveFloor> collectives_;
};

/// What a rank must at least do in some stretch of its program.
struct Load {
  Time compute;                              ///< In the GPU's queue.
  std::vector<CollectiveFloor> collectives;  ///< Summed by slot.

  void add(const Load& other, std::int64_t times);
  /// A queue and a communicator each do one thing at a time.
  [[nodiscard]] Time least_time() const;
};

/// The earliest ends of a generated program's nodes, which it works out in the order of their ids.
class RankPath {
 public:
  /// Both must outlive it.
  RankPath(const Program& program, StagePrices& prices);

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
  StagePrices& prices_;
  std::vector<Time> ends_;
  /// For a collective that starts with the next node's compute: when both have ended.
  std::vector<Time> joint_ends_;
  std::vector<Time> communicator_free_;
  Time last_hindrance_;
  Load load_;
};

}  // namespace rankcast::layouts
