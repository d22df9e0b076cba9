#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "compat/nccl/client/cudart/runtime.h"

namespace rankcast::cudart {
namespace {

struct ErrorText {
  cudaError_t code;
  const char* name;
  const char* meaning;
};

const ErrorText& text_of(cudaError_t code) {
  static constexpr std::array<ErrorText, 12> texts{{
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInvalidMemcpyDirection, "cudaErrorInvalidMemcpyDirection", "no such kind of copy"},
      {cudaErrorNoDevice, "cudaErrorNoDevice", "no GPU is simulated outside 'rankcast exec'"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "no such device"},
      {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "no such stream or event"},
      {cudaErrorNotReady, "cudaErrorNotReady", "the work has not finished"},
      {cudaErrorPeerAccessAlreadyEnabled, "cudaErrorPeerAccessAlreadyEnabled",
       "peer access is already enabled"},
      {cudaErrorPeerAccessNotEnabled, "cudaErrorPeerAccessNotEnabled",
       "peer access has not been enabled"},
      {cudaErrorNotSupported, "cudaErrorNotSupported", "not supported on simulated GPUs"},
      {cudaErrorUnknown, "cudaErrorUnknown", "unknown error"},
  }};
  return *std::ranges::find(texts.begin(), texts.end() - 1, code, &ErrorText::code);
}

cudaDeviceProp properties_of(int device) {
  static_assert(sizeof(cudaDeviceProp) == 1008);
  constexpr std::size_t memory_if_unknown = std::size_t{80} << 30;
  const std::uint32_t gpu = gpu_of_device(device);
  const wire::Reply reply = ask({.verb = Verb::describe_gpu, .gpu = gpu});
  // Unless a capture says otherwise it is 9.0, so that programs use every data type.
  const int capability = reply.third > 0 ? static_cast<int>(reply.third) : 90;
  const std::size_t shared_kibibytes = capability >= 90 ? 228 : capability >= 80 ? 164 : 96;
  cudaDeviceProp properties{
      .totalGlobalMem = reply.value > 0 ? static_cast<std::size_t>(reply.value) : memory_if_unknown,
      .sharedMemPerBlock = 48 << 10,
      .regsPerBlock = 1 << 16,
      .warpSize = 32,
      .maxThreadsPerBlock = 1024,
      .maxThreadsDim = {1024, 1024, 64},
      .maxGridSize = {INT32_MAX, UINT16_MAX, UINT16_MAX},
      .major = capability / 10,
      .minor = capability % 10,
      .multiProcessorCount = std::max(static_cast<int>(reply.second), 1),
      .canMapHostMemory = 1,
      .pciBusID = static_cast<int>(gpu % 256),
      .pciDomainID = static_cast<int>(gpu / 256),
      .unifiedAddressing = 1,
      .l2CacheSize = 50 << 20,
      .maxThreadsPerMultiProcessor = 2048,
      .sharedMemPerMultiprocessor = shared_kibibytes << 10,
      .regsPerMultiprocessor = 1 << 16,
      .sharedMemPerBlockOptin = (shared_kibibytes - 1) << 10,
      .maxBlocksPerMultiProcessor = 32};
  std::memcpy(properties.name, reply.text.data(), sizeof properties.name);
  return properties;
}

int attribute_of(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
      return properties.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX:
      return properties.maxThreadsDim[0];
    case cudaDevAttrMaxGridDimX:
      return properties.maxGridSize[0];
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return static_cast<int>(properties.sharedMemPerBlock);
    case cudaDevAttrMaxRegistersPerBlock:
      return properties.regsPerBlock;
    case cudaDevAttrL2CacheSize:
      return properties.l2CacheSize;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return properties.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return static_cast<int>(properties.sharedMemPerMultiprocessor);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return static_cast<int>(properties.sharedMemPerBlockOptin);
    case cudaDevAttrWarpSize:
      return properties.warpSize;
    case cudaDevAttrMultiProcessorCount:
      return properties.multiProcessorCount;
    case cudaDevAttrCanMapHostMemory:
      return properties.canMapHostMemory;
    case cudaDevAttrPciBusId:
      return properties.pciBusID;
    case cudaDevAttrPciDeviceId:
      return properties.pciDeviceID;
    case cudaDevAttrUnifiedAddressing:
      return properties.unifiedAddressing;
    case cudaDevAttrPciDomainId:
      return properties.pciDomainID;
    case cudaDevAttrComputeCapabilityMajor:
      return properties.major;
    case cudaDevAttrComputeCapabilityMinor:
      return properties.minor;
  }
  // Libraries ask for features that they can do without.
  require(is_capture(), Status::unsupported,
          "attribute " + std::to_string(attribute) + " is not simulated");
  return 0;
}

/// What the process has set for one device.
struct DeviceSettings {
  unsigned flags = 0;
  std::set<int> peers;
};

void use_current_settings(const std::function<void(DeviceSettings&)>& use) {
  static std::mutex mutex;
  static auto* const by_gpu = new std::map<std::uint32_t, DeviceSettings>;
  const std::uint32_t gpu = current_gpu();
  const std::scoped_lock lock(mutex);
  use((*by_gpu)[gpu]);
}

}  // namespace

cudaError_t code_of(Status status) {
  const auto failed = [](cudaError_t code) { return this_thread().last_error = code; };
  switch (status) {
    case Status::ok:
      return cudaSuccess;
    case Status::not_ready:
      return cudaErrorNotReady;
    case Status::bad_handle:
      return failed(cudaErrorInvalidResourceHandle);
    case Status::bad_device:
      return failed(cudaErrorInvalidDevice);
    case Status::bad_usage:
      return failed(cudaErrorInvalidMemcpyDirection);
    case Status::out_of_memory:
      return failed(cudaErrorMemoryAllocation);
    case Status::unreachable:
      return failed(cudaErrorNoDevice);
    case Status::unsupported:
      return failed(cudaErrorNotSupported);
    case Status::peer_enabled:
      return failed(cudaErrorPeerAccessAlreadyEnabled);
    case Status::peer_not_enabled:
      return failed(cudaErrorPeerAccessNotEnabled);
    default:
      return failed(cudaErrorInvalidValue);
  }
}

}  // namespace rankcast::cudart

using namespace rankcast::cudart;

const char* cudaGetErrorString(cudaError_t error) { return text_of(error).meaning; }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
cudaError_t cudaGetLastError() { return std::exchange(this_thread().last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return this_thread().last_error; }

cudaError_t cudaRuntimeGetVersion(int* version) {
  return guarded(__func__, [&] { target(version) = CUDART_VERSION; });
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaGetDeviceCount(int* count) {
  return guarded(__func__, [&] {
    target(count) = 0;
    *count = device_count();
  });
}

cudaError_t cudaSetDevice(int device) {
  return guarded(__func__, [&] {
    ask({.verb = Verb::select_gpu, .gpu = gpu_of_device(device)});
    this_thread().device = device;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return guarded(__func__, [&] { target(device) = this_thread().device; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return guarded(__func__, [&] { target(properties) = properties_of(device); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return guarded(__func__, [&] { target(value) = attribute_of(properties_of(device), attribute); });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  return guarded(__func__, [&] {
    const cudaDeviceProp properties = properties_of(device);
    std::snprintf(&target(text), std::max(length, 0), "%04x:%02x:00.0", properties.pciDomainID,
                  properties.pciBusID);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return guarded(__func__,
                 [&] { target(can) = gpu_of_device(device) != gpu_of_device(peer) ? 1 : 0; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return guarded(__func__, [&] {
    require(flags == 0, Status::bad_argument, "the flags must be 0");
    require(gpu_of_device(peer) != current_gpu(), Status::bad_device,
            "a device is not its own peer");
    use_current_settings([&](DeviceSettings& settings) {
      require(settings.peers.insert(peer).second, Status::peer_enabled,
              "access to this peer is already enabled");
    });
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return guarded(__func__, [&] {
    gpu_of_device(peer);
    use_current_settings([&](DeviceSettings& settings) {
      require(settings.peers.erase(peer) > 0, Status::peer_not_enabled,
              "access to this peer has not been enabled");
    });
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return guarded(__func__, [&] {
    use_current_settings([&](DeviceSettings& settings) { settings.flags = flags; });
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return guarded(__func__, [&] {
    use_current_settings([&](const DeviceSettings& settings) {
      target(flags) = settings.flags | cudaDeviceMapHost;
    });
  });
}

cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDeviceSynchronize() {
  return guarded(__func__, [] { ask({.verb = Verb::await_gpu, .gpu = current_gpu()}); });
}

cudaError_t cudaDeviceReset() {
  return guarded(__func__, [] {
    ask({.verb = Verb::await_gpu, .gpu = current_gpu()});
    use_current_settings([](DeviceSettings& settings) { settings = {}; });
  });
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return guarded(__func__, [&] {
    const std::size_t used = device_bytes_in_use();
    target(total_bytes) = properties_of(this_thread().device).totalGlobalMem;
    target(free_bytes) = *total_bytes - std::min(used, *total_bytes);
  });
}
