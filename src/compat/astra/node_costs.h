#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "compat/astra/flaws.h"
#include "compat/astra/formats/system.h"
#include "workload/workload.h"

namespace rankcast::astra {

/// Averages over a rank's compute time. The first three run from 0 to 1.
struct Utilization {
  double compute_bound = 0;
  double compute = 0;
  double memory = 0;
  double operations_per_byte = 0;
};

struct NodeCosts {
  std::shared_ptr<const std::vector<Time>> times;  ///< As RankProgram::costs.
  Utilization utilization;
};

/// Times compute and replayed nodes with ASTRA-sim's arithmetic, once for ranks that are alike.
class NodeCoster {
 public:
  /// The arguments must outlive it.
  NodeCoster(const System& system, bool has_remote_memory, Flaws& flaws, Warnings& warnings)
      : system_(system),
        has_remote_memory_(has_remote_memory),
        flaws_(flaws),
        warnings_(warnings) {}

  /// The workload's jitter is included, so that it is rounded as in a converted trace.
  const NodeCosts& costs_of(const Workload& workload, Rank rank);

 private:
  NodeCosts compute_costs(const RankTrace& trace, const Jitter& jitter, Rank rank);
  Time roofline_time(double operations, double bytes, Utilization& sums) const;
  Time time_without_roofline(const RankTrace& trace, std::uint32_t index, double factor);

  const System& system_;
  bool has_remote_memory_;
  Flaws& flaws_;
  Warnings& warnings_;
  std::map<std::tuple<const void*, const void*, const void*, Rank>, NodeCosts> known_;
};

}  // namespace rankcast::astra
