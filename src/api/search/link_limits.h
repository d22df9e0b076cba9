#pragma once

#include <cstdint>
#include <vector>

#include "api/common/scenario.h"
#include "base/units.h"
#include "workload/program.h"

namespace rankcast::layouts {

/// The seconds that a collective must keep some links busy, for each byte of a member's input.
/// They follow from what has to pass those links, and so hold for every algorithm.
struct ByteCosts {
  double all_gather = 0;      ///< Inwards.
  double reduce_scatter = 0;  ///< Outwards.
  double all_reduce = 0;      ///< Each way.
  double alltoall = 0;        ///< Each way, if all pairs exchange the same.

  /// Of the links round `inside` of a group's members.
  static ByteCosts of_cut(std::int64_t inside, std::int64_t members, double seconds_per_byte);

  void add(const ByteCosts& other);
  void raise_to(const ByteCosts& other);
  void lower_to(const ByteCosts& other);

  [[nodiscard]] Time inwards(const Node& node) const;
  [[nodiscard]] Time outwards(const Node& node) const;
};

/// How fast data can enter and leave a cluster's GPUs and nodes, at the best of times.
class LinkLimits {
 public:
  explicit LinkLimits(const Scenario& scenario);

  /// At the links of the best connected GPU.
  [[nodiscard]] ByteCosts at_gpu(std::int64_t members) const {
    return ByteCosts::of_cut(1, members, gpu_seconds_per_byte_);
  }
  [[nodiscard]] ByteCosts at_node(std::uint32_t node, std::int64_t inside,
                                  std::int64_t members) const {
    return ByteCosts::of_cut(inside, members, node_seconds_per_byte_[node]);
  }
  [[nodiscard]] std::size_t nodes() const { return node_seconds_per_byte_.size(); }

 private:
  double gpu_seconds_per_byte_ = 0;
  std::vector<double> node_seconds_per_byte_;
};

}  // namespace rankcast::layouts
