// Text workloads.

#include "trial.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rankcast::fuzz::try_workload({data, size}, {"w.txt"}, {.ranks = 8});
}
