// CUDA graphs. The capture keeps what is queued while one is recorded, and repeats it at each
// launch. One is recorded at a time, and every stream is taken to have joined it.

#include <atomic>

#include "compat/nccl/client/capture/stubs.h"

using namespace rankcast::cudart;

namespace {

/// Zero while none is recorded.
std::atomic<std::uint64_t>& recorded_graph() {
  static std::atomic<std::uint64_t> graph = 0;
  return graph;
}

}  // namespace

RANKCAST_EXPORT int cudaStreamBeginCapture(cudaStream_t stream) {
  return guarded(__func__, [&] {
    recorded_graph() =
        ask({.verb = Verb::begin_graph, .gpu = current_gpu(), .stream = number_of(stream)}).value;
  });
}

RANKCAST_EXPORT int cudaStreamEndCapture(cudaStream_t /*stream*/, std::uint64_t* graph) {
  return guarded(__func__, [&] {
    ask({.verb = Verb::end_graph});
    *graph = recorded_graph().exchange(0);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = recorded_graph() != 0 ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

RANKCAST_EXPORT int cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                             std::uint64_t* id, std::uint64_t* graph) {
  for (std::uint64_t* number : {id, graph}) {
    if (number != nullptr) {
      *number = recorded_graph();
    }
  }
  return cudaStreamIsCapturing(stream, status);
}

RANKCAST_EXPORT int cudaGraphInstantiate(std::uint64_t* runnable, std::uint64_t graph) {
  *runnable = graph;
  return 0;
}

RANKCAST_EXPORT int cudaGraphInstantiateWithFlags(std::uint64_t* runnable, std::uint64_t graph) {
  return cudaGraphInstantiate(runnable, graph);
}

RANKCAST_EXPORT int cudaGraphLaunch(std::uint64_t graph, cudaStream_t stream) {
  return guarded(__func__, [&] {
    ask({.verb = Verb::launch_graph,
         .gpu = current_gpu(),
         .subject = graph,
         .stream = number_of(stream)});
  });
}

/// PyTorch asks only so as to warn of an empty graph.
RANKCAST_EXPORT int cudaGraphGetNodes(void* /*graph*/, void* /*nodes*/, std::size_t* count) {
  *count = 1;
  return 0;
}

RANKCAST_GIVES_HANDLE(cudaUserObjectCreate)
RANKCAST_SUCCEEDS(cudaUserObjectRelease)
RANKCAST_SUCCEEDS(cudaGraphRetainUserObject)
RANKCAST_SUCCEEDS(cudaGraphDestroy)
RANKCAST_SUCCEEDS(cudaGraphExecDestroy)
RANKCAST_SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
