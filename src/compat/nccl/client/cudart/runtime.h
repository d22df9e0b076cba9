#pragma once

#include "compat/nccl/client/include/cuda_runtime_api.h"
#include "compat/nccl/client/link.h"

namespace rankcast::cudart {

using client::require;
using client::target;
using wire::Status;
using wire::Verb;

struct ThreadState {
  int socket = -1;
  int device = 0;
  std::uint64_t default_stream = 0;  ///< What stream 0 means in the present call.
  cudaError_t last_error = cudaSuccess;
  std::int64_t clock_ps = 0;
  bool drives_gpu = false;
  // The rest serves a capture.
  bool runs_operators = false;
  std::uint32_t kernels = 0;  ///< Launched since the agent last asked, as are the copies.
  std::uint32_t copies = 0;
  bool was_refused = false;  ///< Memory, since then.
  const void* last_kernel = nullptr;
  std::uint64_t label = 0;
};

ThreadState& this_thread();
wire::Reply ask(wire::Request request, std::string_view payload = {}, int descriptor = -1);
int device_count();
std::uint32_t gpu_of_device(int device);
inline std::uint32_t current_gpu() { return gpu_of_device(this_thread().device); }
wire::Mode mode();
inline bool moves_data() { return mode() == wire::Mode::data; }
inline bool is_capture() { return mode() == wire::Mode::capture; }
/// It reaches the simulator ahead of the next request of any thread.
void queue_operator(const wire::OperatorRun& run);
/// For a send or a receive, which PyTorch may hold back until its batch is complete.
void label_buffer(const void* buffer, std::uint64_t label);
/// That of the thread's present call, or else that of the buffer.
std::uint64_t take_label(const void* buffer);
/// In a capture it is counted, and otherwise refused.
cudaError_t launch_kernel(const void* kernel);
std::string name_of_kernel(const void* kernel);
/// Memory that no other process sees, and whose pages cost nothing until they are touched.
void* allocate_privately(std::size_t bytes, client::Location kind);
/// Counts device memory that a capture takes or frees. False if the GPU is full; see there.
bool account_for(std::int64_t bytes);
std::size_t device_bytes_in_use();
client::Location locate(const void* pointer);

/// Also keeps it for cudaGetLastError.
cudaError_t code_of(Status status);

/// The body of each function in other_functions.txt.
int refuse_function(const char* function);

template <typename Body>
cudaError_t guarded(std::string_view function, const Body& body) {
  return code_of(client::attempt(function, body));
}

/// Streams and events are the simulator's numbers, in the shape of pointers.
template <typename Handle>
std::uint64_t number_of(Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

}  // namespace rankcast::cudart
