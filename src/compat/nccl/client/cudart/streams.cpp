#include <bit>
#include <cmath>

#include "compat/nccl/client/cudart/runtime.h"

using namespace rankcast::cudart;

namespace {

cudaError_t tell(const char* function, Verb verb, cudaStream_t stream, cudaEvent_t event = nullptr,
                 bool only_asks = false) {
  return guarded(function, [&] {
    return ask({.verb = verb,
                .gpu = current_gpu(),
                .flag = only_asks,
                .subject = number_of(event),
                .stream = number_of(stream)})
        .status;
  });
}

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return guarded(__func__, [&] {
    require(flags <= cudaStreamNonBlocking, Status::bad_argument, "unknown flags");
    target(stream) = std::bit_cast<cudaStream_t>(
        ask({.verb = Verb::create_stream, .gpu = current_gpu(), .flag = flags}).value);
  });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) {
      *priority = 0;
    }
  }
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return tell(__func__, Verb::destroy_stream, stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return tell(__func__, Verb::await_stream, stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return tell(__func__, Verb::await_stream, stream, nullptr, true);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return tell(__func__, Verb::follow_event, stream, event);
}

/// No graph is ever recorded under `exec`. A capture has its own definition.
__attribute__((weak)) cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/,
                                                        cudaStreamCaptureStatus* status) {
  return guarded(__func__, [&] { target(status) = cudaStreamCaptureStatusNone; });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return guarded(__func__, [&] {
    target(event) = std::bit_cast<cudaEvent_t>(ask({.verb = Verb::create_event,
                                                    .gpu = current_gpu(),
                                                    .flag = flags & cudaEventDisableTiming})
                                                   .value);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return tell(__func__, Verb::destroy_event, nullptr, event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return tell(__func__, Verb::record_event, stream, event);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return tell(__func__, Verb::await_event, nullptr, event);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return tell(__func__, Verb::await_event, nullptr, event, true);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return guarded(__func__, [&] {
    const auto from = ask({.verb = Verb::event_time, .subject = number_of(start)});
    const auto to = ask({.verb = Verb::event_time, .subject = number_of(end)});
    if (from.status != Status::ok || to.status != Status::ok) {
      return Status::not_ready;
    }
    target(milliseconds) = static_cast<float>(static_cast<double>(to.value - from.value) / 1e9);
    return Status::ok;
  });
}

cudaError_t rankcastCompute(cudaStream_t stream, double microseconds, const char* name) {
  return guarded(__func__, [&] {
    require(microseconds >= 0 && microseconds <= 1e12, Status::bad_argument,
            "the time must lie between 0 and 10^12 microseconds");
    ask({.verb = Verb::compute,
         .gpu = current_gpu(),
         .stream = number_of(stream),
         .amount = std::llround(microseconds * 1e6)},
        name != nullptr ? name : "compute");
  });
}
