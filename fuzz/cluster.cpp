// Cluster files of every format. Any outcome but a description or an Error is a fault.

#include "rankcast/clusters.h"
#include "rankcast/error.h"
#include "scratch.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const rankcast::fuzz::Scratch scratch;
  try {
    rankcast::describe_cluster(scratch.save("cluster.yaml", {data, size}), {.routes = {{0, 1}}});
  } catch (const rankcast::Error&) {
    return 0;
  }
  return 0;
}
