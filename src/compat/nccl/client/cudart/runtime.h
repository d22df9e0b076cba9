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
};

ThreadState& this_thread();
wire::Reply ask(wire::Request request, std::string_view payload = {}, int descriptor = -1);
int device_count();
std::uint32_t gpu_of_device(int device);
inline std::uint32_t current_gpu() { return gpu_of_device(this_thread().device); }
bool moves_data();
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
