#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "rankcast/run.h"
#include "rankcast/transformer.h"

namespace rankcast::advice {

/// A change that is worth simulating. It need not be valid.
struct Proposal {
  std::string kind;  ///< Of those with one kind, only the best is listed.
  std::string change;
  std::optional<TransformerOptions> step;  ///< To generate anew.
  std::vector<std::string> run_flags;
};

/// Whether that part of the breakdown, or the traffic of that role, is worth doing something about.
bool matters(const RunResult& result, std::string_view part);

/// Changes to a step that was generated from these options.
std::vector<Proposal> propose_for_step(const TransformerOptions& given, const RunResult& result,
                                       const Cluster& cluster);

/// Changes to the algorithms and the cluster, for any workload.
std::vector<Proposal> propose_for_network(const RunOptions& options, const RunResult& result,
                                          const Cluster& cluster);

}  // namespace rankcast::advice
