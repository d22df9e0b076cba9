#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/error.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/formats/kineto/rank_graph.h"
#include "workload/layout.h"
#include "workload/workload.h"

namespace rankcast::kineto {

struct LinkedJob {
  Workload workload;
  /// For each of its groups. Null for one that only holds a rank's untied communication.
  std::vector<const Communicator*> origins;
};

/// Gives each node its group or peer, and moves the programs into a workload. Communication whose
/// size or other end is not known keeps its recorded time.
LinkedJob link_ranks(std::vector<RankGraph>& graphs, const std::vector<Communicator>& communicators,
                     Warnings& warnings);

/// The same, where one rank stands for each of a job's.
LinkedJob link_copies(RankGraph& graph, const std::vector<Communicator>& communicators,
                      std::int64_t world_size, Warnings& warnings);

/// Empty unless the members ascend by one stride, and such groups cover the job.
std::optional<Tiling> tiling_of(const Communicator& communicator, std::int64_t world_size);

}  // namespace rankcast::kineto
