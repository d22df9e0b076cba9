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

}  // namespace

std::string rankcast::cudart::name_of_kernel(const void* kernel) {
  const std::scoped_lock lock(kernels().mutex);
  const auto found = kernels().names.find(kernel);
  if (found == kernels().names.end()) {
    return "with no name";
  }
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(found->second, nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : found->second;
}

cudaError_t rankcast::cudart::launch_kernel(const void* kernel) {
  return guarded("cudaLaunchKernel", [&] {
    if (ThreadState& thread = this_thread(); thread.runs_operators) {
      ++thread.kernels;
      thread.last_kernel = kernel;
      return;
    }
    const std::string name = name_of_kernel(kernel);
    ask({.verb = Verb::kernel}, name);
    require(is_capture(), Status::unsupported,
            "the kernel " + name + " cannot run on a simulated GPU");
  });
}

int rankcast::cudart::refuse_function(const char* function) {
  return guarded(function, [] { require(false, Status::unsupported, "not supported"); });
}

RANKCAST_EXPORT void* __cudaRegisterFatBinary() { return &kernels(); }
RANKCAST_EXPORT void __cudaRegisterFatBinaryEnd() {}
RANKCAST_EXPORT void __cudaUnregisterFatBinary() {}
RANKCAST_EXPORT void __cudaRegisterVar() {}
RANKCAST_EXPORT void __cudaRegisterHostVar() {}
RANKCAST_EXPORT void __cudaRegisterManagedVar() {}
RANKCAST_EXPORT void __cudaRegisterUnifiedTable() {}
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

#define RANKCAST_LAUNCH(name, ...)                                                \
  RANKCAST_EXPORT cudaError_t name(__VA_ARGS__) { return launch_kernel(kernel); } \
  RANKCAST_EXPORT cudaError_t name##_ptsz(__VA_ARGS__) { return launch_kernel(kernel); }

RANKCAST_LAUNCH(__cudaLaunchKernel, const void* kernel)
RANKCAST_LAUNCH(cudaLaunchKernel, const void* kernel)
RANKCAST_LAUNCH(cudaLaunchCooperativeKernel, const void* kernel)
RANKCAST_LAUNCH(cudaLaunchKernelExC, const void* /*config*/, const void* kernel)
