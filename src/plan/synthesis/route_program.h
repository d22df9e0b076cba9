#pragma once

#include <span>
#include <vector>

#include "plan/synthesis/routing.h"

namespace rankcast::synthesis {

/// Reroutes with a mixed-integer program that lowers the load of the busiest link, starting from
/// `start`. Returns no routes if the solver gives none; the warnings then say why.
std::vector<ChunkRoute> solve_routes(const RoutingTask& task, std::span<const ChunkRoute> start,
                                     double most_seconds, Warnings& warnings);

}  // namespace rankcast::synthesis
