// Chakra's protobuf. The third rank repeats the records of the second, which takes a shortcut.

#include "trial.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return rankcast::fuzz::try_workload({data, size}, {"w.0.et", "w.1.et", "w.2.et"});
}
