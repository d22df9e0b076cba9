// The part of the CUDA driver that PyTorch calls. Its codes are the runtime's.

#include <dlfcn.h>

#include "compat/nccl/client/capture/stubs.h"

using namespace rankcast::cudart;

namespace {

int refuse_driver_function() { return refuse_function("a function of the CUDA driver"); }

}  // namespace

RANKCAST_EXPORT int cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                     unsigned /*version*/, std::uint64_t /*flags*/,
                                                     int* query_result) {
  void* own = dlsym(RTLD_DEFAULT, name);
  *function = own != nullptr ? own : reinterpret_cast<void*>(refuse_driver_function);
  if (query_result != nullptr) {
    *query_result = 0;
  }
  return 0;
}

RANKCAST_EXPORT int cuGetProcAddress_v2(const char* name, void** function, int version,
                                        std::uint64_t flags, int* query_result) {
  return cudaGetDriverEntryPointByVersion(name, function, version, flags, query_result);
}

/// PyTorch never calls it. NVRTC does, and told of a driver, would go on to its private tables.
RANKCAST_EXPORT int cuInit() { return cudaErrorNotSupported; }
RANKCAST_EXPORT int cuDriverGetVersion(int* version) { return cudaDriverGetVersion(version); }
RANKCAST_EXPORT int cuDeviceGetCount(int* count) { return cudaGetDeviceCount(count); }

RANKCAST_EXPORT int cuGetErrorString(cudaError_t error, const char** text) {
  *text = cudaGetErrorString(error);
  return 0;
}

RANKCAST_EXPORT int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

RANKCAST_EXPORT int cuDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return cudaDeviceGetAttribute(value, attribute, device);
}

RANKCAST_EXPORT int cuDevicePrimaryCtxGetState(int /*device*/, unsigned* flags, int* is_active) {
  *flags = 0;
  *is_active = 1;
  return 0;
}

RANKCAST_GIVES_HANDLE(cuDevicePrimaryCtxRetain)
RANKCAST_GIVES_HANDLE(cuCtxGetCurrent)
RANKCAST_SUCCEEDS(cuCtxSetCurrent)
RANKCAST_SUCCEEDS(cuLogsRegisterCallback)
RANKCAST_SUCCEEDS(cuLogsUnregisterCallback)

// Kernels that are compiled at run time.
RANKCAST_GIVES_HANDLE(cuModuleLoadData)
RANKCAST_GIVES_HANDLE(cuModuleGetFunction)
RANKCAST_SUCCEEDS(cuModuleUnload)
RANKCAST_SUCCEEDS(cuFuncSetAttribute)
RANKCAST_SUCCEEDS(cuTensorMapEncodeTiled)
RANKCAST_EXPORT int cuLaunchKernel(const void* kernel) { return launch_kernel(kernel); }
RANKCAST_EXPORT int cuLaunchKernelEx(const void* /*config*/, const void* kernel) {
  return launch_kernel(kernel);
}

// The allocator's expandable segments. A handle of memory is its size.
RANKCAST_EXPORT int cuMemAddressReserve(void** start, std::size_t bytes) {
  return guarded(__func__, [&] { *start = allocate_privately(bytes, {.gpu = current_gpu()}); });
}

RANKCAST_EXPORT int cuMemCreate(std::int64_t* handle, std::int64_t bytes) {
  *handle = bytes;
  return account_for(bytes) ? cudaSuccess : cudaErrorMemoryAllocation;
}

RANKCAST_EXPORT int cuMemRelease(std::int64_t handle) {
  account_for(-handle);
  return 0;
}

RANKCAST_EXPORT int cuMemGetAllocationGranularity(std::size_t* bytes) {
  *bytes = std::size_t{2} << 20;
  return 0;
}

RANKCAST_SUCCEEDS(cuMemAddressFree)
RANKCAST_SUCCEEDS(cuMemMap)
RANKCAST_SUCCEEDS(cuMemUnmap)
RANKCAST_SUCCEEDS(cuMemSetAccess)
