#include <pthread.h>
#include <sys/mman.h>

#include <map>
#include <mutex>

#include "compat/nccl/client/cudart/runtime.h"
#include "compat/nccl/protocol/socket.h"

namespace rankcast::cudart {
namespace {

using client::Location;

struct Allocations {
  std::mutex mutex;
  std::map<std::uintptr_t, Location> by_start;
  // The rest serves a capture, in which the process keeps its own accounts.
  std::uint64_t made = 0;
  std::int64_t in_use = 0;
  bool has_overflowed = false;
};

Allocations& allocations() {
  static Allocations* const table = [] {
    const auto unlock = [] { allocations().mutex.unlock(); };
    pthread_atfork([] { allocations().mutex.lock(); }, unlock, unlock);
    return new Allocations;
  }();
  return *table;
}

/// A file in memory, so that pages that are never touched cost nothing.
void* allocate(std::size_t bytes, Location kind) {
  kind.gpu = current_gpu();
  if (bytes == 0) {
    return nullptr;
  }
  if (is_capture()) {
    return allocate_privately(bytes, kind);
  }
  const wire::Descriptor file(memfd_create("rankcast-gpu", MFD_CLOEXEC));
  const auto size = static_cast<std::int64_t>(bytes);
  require(ftruncate(file.get(), size) == 0, Status::out_of_memory,
          "the host cannot hold this size");
  kind.bytes_left = bytes;
  kind.place.allocation =
      ask({.verb = Verb::allocate, .gpu = kind.gpu, .flag = kind.on_host, .amount = size}, {},
          file.get())
          .value;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) {
    ask({.verb = Verb::release, .subject = kind.place.allocation});
    wire::reject(Status::out_of_memory, "the host cannot map this size");
  }
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start[number_of(start)] = kind;
  return start;
}

/// Work that is already queued keeps the memory for as long as it needs it.
void release(void* pointer, bool waits) {
  if (pointer == nullptr) {
    return;
  }
  const Location found = locate(pointer);
  require(found.place.allocation != 0 && found.place.offset == 0, Status::bad_pointer,
          "the pointer is not the start of an allocation");
  if (waits) {
    ask({.verb = Verb::await_gpu, .gpu = found.gpu});
  }
  if (!is_capture()) {
    ask({.verb = Verb::release, .subject = found.place.allocation});
  } else if (!found.on_host) {
    account_for(-static_cast<std::int64_t>(found.bytes_left));
  }
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start.erase(number_of(pointer));
  munmap(pointer, found.bytes_left);
}

Location locate_range(const void* pointer, std::size_t bytes, bool must_be_shared) {
  const Location found = locate(pointer);
  const bool shared = found.place.allocation != 0;
  require(pointer != nullptr && (shared || !must_be_shared), Status::bad_pointer,
          "a pointer is not to device memory");
  require(!shared || bytes <= found.bytes_left, Status::bad_pointer,
          "the range runs past the end of its allocation");
  return found;
}

/// Only small values pass between host and device. The agent computes those on the device itself.
void copy_in_capture(void* to, const void* from, std::size_t bytes, cudaStream_t stream,
                     bool is_async) {
  constexpr std::size_t most_real_bytes = std::size_t{1} << 22;
  const auto on_gpu = [](const void* pointer) {
    const Location found = locate(pointer);
    return found.place.allocation != 0 && !found.on_host;
  };
  const int ends_on_gpu = (on_gpu(to) ? 1 : 0) + (on_gpu(from) ? 1 : 0);
  if (ends_on_gpu == 0 || (ends_on_gpu == 1 && bytes <= most_real_bytes)) {
    std::memmove(to, from, bytes);
  }
  ++this_thread().copies;
  if (!is_async && ends_on_gpu == 1) {
    ask({.verb = Verb::await_stream, .gpu = current_gpu(), .stream = number_of(stream)});
  }
}

void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream,
          bool is_async) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, Status::bad_usage,
          "no such kind of copy");
  if (bytes == 0) {
    return;
  }
  if (is_capture()) {
    copy_in_capture(to, from, bytes, stream, is_async);
    return;
  }
  const bool between_devices = kind == cudaMemcpyDeviceToDevice;
  const Location source =
      locate_range(from, bytes, between_devices || kind == cudaMemcpyDeviceToHost);
  const Location sink = locate_range(to, bytes, between_devices || kind == cudaMemcpyHostToDevice);
  const auto on_gpu = [](const Location& at) { return at.place.allocation != 0 && !at.on_host; };
  wire::Request request{.verb = Verb::copy,
                        .gpu = current_gpu(),
                        .stream = number_of(stream),
                        .amount = static_cast<std::int64_t>(bytes),
                        .from = source.place,
                        .to = sink.place};
  if (!is_async && on_gpu(source) != on_gpu(sink)) {
    request.gpu = on_gpu(source) ? source.gpu : sink.gpu;
  }
  const wire::Request await{.verb = Verb::await_stream,
                            .gpu = request.gpu,
                            .stream = request.stream,
                            .amount = request.amount};
  if (source.place.allocation != 0 && sink.place.allocation != 0) {
    ask(request);
    if (!is_async && !(on_gpu(source) && on_gpu(sink))) {
      ask(await);
    }
  } else if (!is_async || sink.place.allocation == 0) {
    ask(await);
    if (moves_data() || !(on_gpu(source) || on_gpu(sink))) {
      std::memmove(to, from, bytes);
    }
  } else if (moves_data()) {
    // The program may reuse its buffer at once, and the stream may be waiting for another rank.
    void* staged = allocate(bytes, {.on_host = true});
    std::memcpy(staged, from, bytes);
    request.from = locate(staged).place;
    ask(request);
    release(staged, false);
  }
}

/// Both pitches and the width are in bytes.
void copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
               std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream,
               bool is_async) {
  require(width <= to_pitch && width <= from_pitch, Status::bad_argument,
          "the width is greater than a pitch");
  if (width == to_pitch && width == from_pitch) {
    width *= std::exchange(height, 1);
  }
  for (std::size_t row = 0; row < height; ++row) {
    copy(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch,
         width, kind, stream, is_async);
  }
}

}  // namespace

void* allocate_privately(std::size_t bytes, Location kind) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, Status::out_of_memory, "the host cannot map this size");
  madvise(start, bytes, MADV_NOHUGEPAGE);
  const std::scoped_lock lock(allocations().mutex);
  kind.bytes_left = bytes;
  kind.place.allocation = ++allocations().made;
  allocations().by_start[number_of(start)] = kind;
  return start;
}

/// The request that overfills the GPU is refused once, so that PyTorch frees its cache as it would
/// on the real one. Asked again, it is granted, and the forecast says that the step does not fit.
bool account_for(std::int64_t bytes) {
  static const std::int64_t capacity = ask({.verb = Verb::describe_gpu}).value;
  const std::scoped_lock lock(allocations().mutex);
  Allocations& all = allocations();
  if (bytes > 0 && capacity > 0 && all.in_use + bytes > capacity && !all.has_overflowed) {
    if (!std::exchange(this_thread().was_refused, true)) {
      return false;
    }
    all.has_overflowed = true;
  }
  all.in_use += bytes;
  return true;
}

std::size_t device_bytes_in_use() {
  if (!is_capture()) {
    return ask({.verb = Verb::memory_in_use, .gpu = current_gpu()}).value;
  }
  const std::scoped_lock lock(allocations().mutex);
  return allocations().in_use;
}

Location locate(const void* pointer) {
  const std::scoped_lock lock(allocations().mutex);
  const auto next = allocations().by_start.upper_bound(number_of(pointer));
  if (next == allocations().by_start.begin()) {
    return {};
  }
  Location found = std::prev(next)->second;
  found.place.offset = number_of(pointer) - std::prev(next)->first;
  if (found.place.offset >= found.bytes_left) {
    return {};
  }
  found.bytes_left -= found.place.offset;
  return found;
}

}  // namespace rankcast::cudart

using namespace rankcast::cudart;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  bool fits = true;
  const cudaError_t result = guarded(__func__, [&] {
    fits = !is_capture() || account_for(static_cast<std::int64_t>(bytes));
    target(pointer) = fits ? allocate(bytes, {}) : nullptr;
  });
  return fits ? result : code_of(Status::out_of_memory);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(pointer, bytes);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return guarded(__func__, [&] {
    constexpr std::size_t alignment = 512;
    target(pitch) = (width + alignment - 1) / alignment * alignment;
    target(pointer) = allocate(*pitch * height, {});
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return guarded(__func__, [&] { target(pointer) = allocate(bytes, {.on_host = true}); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return cudaMallocHost(pointer, bytes);
}

cudaError_t cudaFree(void* pointer) {
  return guarded(__func__, [&] { release(pointer, true); });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) {
  return guarded(__func__, [&] { release(pointer, false); });
}

cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  return guarded(__func__, [&] {
    require(locate(on_host).on_host, Status::unsupported,
            "simulated GPUs reach only the host memory that comes from cudaHostAlloc");
    target(on_device) = on_host;
  });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  return guarded(__func__, [&] { locate_range(pointer, bytes, false); });
}

cudaError_t cudaHostUnregister(void* pointer) { return cudaHostRegister(pointer, 0, 0); }

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return guarded(__func__, [&] { copy(to, from, bytes, kind, nullptr, false); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return guarded(__func__, [&] { copy(to, from, bytes, kind, stream, true); });
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return guarded(__func__, [&] {
    copy_rows(to, to_pitch, from, from_pitch, width, height, kind, nullptr, false);
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return guarded(__func__, [&] {
    copy_rows(to, to_pitch, from, from_pitch, width, height, kind, stream, true);
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t bytes) {
  return guarded(__func__, [&] {
    for (const int device : {from_device, to_device}) {
      ask({.verb = Verb::await_stream, .gpu = gpu_of_device(device)});
    }
    copy(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr, false);
    ask({.verb = Verb::await_stream, .gpu = current_gpu()});
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int /*to_device*/, const void* from, int /*from_device*/,
                                size_t bytes, cudaStream_t stream) {
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return guarded(__func__, [&] {
    void* address = const_cast<void*>(pointer);
    target(attributes) = {cudaMemoryTypeUnregistered, -2, nullptr, address};
    const Location found = locate(pointer);
    for (int device = 0; found.place.allocation != 0 && device < device_count(); ++device) {
      if (gpu_of_device(device) == found.gpu) {
        *attributes = {found.on_host ? cudaMemoryTypeHost : cudaMemoryTypeDevice, device, address,
                       found.on_host ? address : nullptr};
      }
    }
  });
}

cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  const cudaError_t result = cudaMemsetAsync(to, byte, bytes, nullptr);
  return result == cudaSuccess && locate(to).on_host ? cudaStreamSynchronize(nullptr) : result;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return guarded(__func__, [&] {
    if (is_capture()) {
      ++this_thread().copies;
    } else if (bytes > 0) {
      ask({.verb = Verb::fill,
           .gpu = current_gpu(),
           .subject = static_cast<unsigned char>(byte),
           .stream = number_of(stream),
           .amount = static_cast<std::int64_t>(bytes),
           .to = locate_range(to, bytes, true).place});
    }
  });
}
