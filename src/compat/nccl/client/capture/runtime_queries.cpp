// What PyTorch asks of the runtime before it launches a kernel, with plausible answers.

#include "compat/nccl/client/capture/stubs.h"

using namespace rankcast::cudart;

namespace {

/// The first fields of cudaFuncAttributes.
struct KernelAttributes {
  std::array<std::size_t, 3> memory_bytes{};
  int most_threads = 1024;
  int registers = 32;
  int ptx_version = 0;
  int binary_version = 0;
  int cache_mode = 0;
  int most_dynamic_shared_bytes = 48 << 10;
};

}  // namespace

RANKCAST_EXPORT int cudaFuncGetAttributes(void* attributes) {
  static const int version = static_cast<int>(ask({.verb = Verb::describe_gpu}).third);
  *static_cast<KernelAttributes*>(attributes) = {.ptx_version = version, .binary_version = version};
  return 0;
}

RANKCAST_EXPORT int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) {
  *blocks = 2;
  return 0;
}

RANKCAST_EXPORT int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks);
}

RANKCAST_EXPORT int cudaStreamGetPriority(cudaStream_t /*stream*/, int* priority) {
  return *priority = 0;
}

RANKCAST_SUCCEEDS(cudaFuncSetAttribute)
RANKCAST_SUCCEEDS(cudaFuncSetCacheConfig)
RANKCAST_SUCCEEDS(cudaKernelSetAttributeForDevice)
