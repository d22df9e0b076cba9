#pragma once

#include <cstdint>

#include "engine/fast/experiment.h"

namespace rankcast::test {

/// A small cluster, rules and workload of every kind of node. Most of them finish.
Experiment random_experiment(std::uint64_t seed);

}  // namespace rankcast::test
