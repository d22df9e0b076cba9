// The profiler's files, with one rank standing for two.

#include "trial.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rankcast::fuzz::try_workload({data, size}, {"kineto.0.json"}, {.ranks = 2});
}
