// What nvcc's generated code calls, and the other ways to run code on a GPU. Arguments that are not
// read are left undeclared, which the C calling convention allows.

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "compat/nccl/client/cudart/runtime.h"

using namespace rankcast::cudart;

namespace {

struct Kernels {
  std::mutex mutex;
  std::map<const void*, const char*> names;
};

Kernels& kernels() {
  static auto* const table = new Kernels;
  return *table;
}

std::string name_of_kernel(const void* kernel) {
  const std::scoped_lock lock(kernels().mutex);
  const auto found = kernels().names.find(kernel);
  if (found == kernels().names.end()) {
    return "with no name";
  }
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(found->second, nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : found->second;
}

cudaError_t refuse_kernel(const void* kernel) {
  return guarded("cudaLaunchKernel", [&] {
    const std::string name = name_of_kernel(kernel);
    ask({.verb = Verb::kernel}, name);
    rankcast::wire::reject(Status::unsupported,
                           "the kernel " + name + " cannot run on a simulated GPU");
  });
}

}  // namespace

RANKCAST_EXPORT void* __cudaRegisterFatBinary() { return &kernels(); }
RANKCAST_EXPORT void __cudaRegisterFatBinaryEnd() {}
RANKCAST_EXPORT void __cudaUnregisterFatBinary() {}
RANKCAST_EXPORT void __cudaRegisterVar() {}
RANKCAST_EXPORT char __cudaInitModule() { return 1; }
RANKCAST_EXPORT unsigned __cudaPushCallConfiguration() { return 0; }
RANKCAST_EXPORT cudaError_t __cudaPopCallConfiguration() { return cudaSuccess; }

RANKCAST_EXPORT void __cudaRegisterFunction(void* /*binary*/, const void* kernel,
                                            const char* /*symbol*/, const char* name) {
  const std::scoped_lock lock(kernels().mutex);
  kernels().names[kernel] = name;
}

RANKCAST_EXPORT cudaError_t __cudaGetKernel(const void** handle, const void* kernel) {
  *handle = kernel;
  return cudaSuccess;
}

RANKCAST_EXPORT cudaError_t __cudaLaunchKernel(const void* kernel) { return refuse_kernel(kernel); }
RANKCAST_EXPORT cudaError_t cudaLaunchKernel(const void* kernel) { return refuse_kernel(kernel); }
RANKCAST_EXPORT cudaError_t cudaLaunchCooperativeKernel(const void* kernel) {
  return refuse_kernel(kernel);
}
RANKCAST_EXPORT cudaError_t cudaLaunchKernelExC(const void* /*config*/, const void* kernel) {
  return refuse_kernel(kernel);
}

#define RANKCAST_UNSUPPORTED_CUDA(name)                                                  \
  RANKCAST_EXPORT cudaError_t name() {                                                   \
    return guarded(#name, [] { require(false, Status::unsupported, "not supported"); }); \
  }

RANKCAST_UNSUPPORTED_CUDA(cudaStreamBeginCapture)
RANKCAST_UNSUPPORTED_CUDA(cudaStreamEndCapture)
RANKCAST_UNSUPPORTED_CUDA(cudaGraphInstantiate)
RANKCAST_UNSUPPORTED_CUDA(cudaGraphLaunch)
RANKCAST_UNSUPPORTED_CUDA(cudaGraphExecDestroy)
RANKCAST_UNSUPPORTED_CUDA(cudaGraphDestroy)
RANKCAST_UNSUPPORTED_CUDA(cudaLaunchHostFunc)
RANKCAST_UNSUPPORTED_CUDA(cudaStreamAddCallback)
RANKCAST_UNSUPPORTED_CUDA(cudaMemcpyToSymbol)
RANKCAST_UNSUPPORTED_CUDA(cudaMemcpyFromSymbol)
