#pragma once

#include <cstdint>
#include <vector>

#include "base/error.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/formats/kineto/rank_graph.h"
#include "workload/workload.h"

namespace rankcast::kineto {

/// Gives each node its group or peer, and moves the programs into a workload. Communication whose
/// size or other end is not known keeps its recorded time.
Workload link_ranks(std::vector<RankGraph>& graphs, const std::vector<Communicator>& communicators,
                    Warnings& warnings);

/// The same, where one rank of a job of `world_size` stands for each of `ranks`.
Workload link_copies(RankGraph& graph, const std::vector<Communicator>& communicators,
                     std::int64_t world_size, std::uint32_t ranks, Warnings& warnings);

}  // namespace rankcast::kineto
