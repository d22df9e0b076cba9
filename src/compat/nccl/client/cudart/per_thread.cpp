// The forms that a program calls if it was built with CUDA_API_PER_THREAD_DEFAULT_STREAM.

#include "compat/nccl/client/cudart/runtime.h"

namespace {

template <typename... Parameters>
cudaError_t on_own_stream(cudaError_t (*function)(Parameters...), Parameters... arguments) {
  std::uint64_t& default_stream = rankcast::cudart::this_thread().default_stream;
  default_stream = rankcast::wire::per_thread_stream;
  const cudaError_t result = function(arguments...);
  default_stream = 0;
  return result;
}

}  // namespace

RANKCAST_EXPORT cudaError_t cudaMemcpy_ptds(void* to, const void* from, size_t bytes,
                                            cudaMemcpyKind kind) {
  return on_own_stream(cudaMemcpy, to, from, bytes, kind);
}

RANKCAST_EXPORT cudaError_t cudaMemcpy2D_ptds(void* to, size_t to_pitch, const void* from,
                                              size_t from_pitch, size_t width, size_t height,
                                              cudaMemcpyKind kind) {
  return on_own_stream(cudaMemcpy2D, to, to_pitch, from, from_pitch, width, height, kind);
}

RANKCAST_EXPORT cudaError_t cudaMemset_ptds(void* to, int byte, size_t bytes) {
  return on_own_stream(cudaMemset, to, byte, bytes);
}

RANKCAST_EXPORT cudaError_t cudaMemcpyAsync_ptsz(void* to, const void* from, size_t bytes,
                                                 cudaMemcpyKind kind, cudaStream_t stream) {
  return on_own_stream(cudaMemcpyAsync, to, from, bytes, kind, stream);
}

RANKCAST_EXPORT cudaError_t cudaMemcpy2DAsync_ptsz(void* to, size_t to_pitch, const void* from,
                                                   size_t from_pitch, size_t width, size_t height,
                                                   cudaMemcpyKind kind, cudaStream_t stream) {
  return on_own_stream(cudaMemcpy2DAsync, to, to_pitch, from, from_pitch, width, height, kind,
                       stream);
}

RANKCAST_EXPORT cudaError_t cudaMemsetAsync_ptsz(void* to, int byte, size_t bytes,
                                                 cudaStream_t stream) {
  return on_own_stream(cudaMemsetAsync, to, byte, bytes, stream);
}

RANKCAST_EXPORT cudaError_t cudaMallocAsync_ptsz(void** pointer, size_t bytes,
                                                 cudaStream_t stream) {
  return on_own_stream(cudaMallocAsync, pointer, bytes, stream);
}

RANKCAST_EXPORT cudaError_t cudaFreeAsync_ptsz(void* pointer, cudaStream_t stream) {
  return on_own_stream(cudaFreeAsync, pointer, stream);
}

RANKCAST_EXPORT cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream) {
  return on_own_stream(cudaStreamSynchronize, stream);
}

RANKCAST_EXPORT cudaError_t cudaStreamQuery_ptsz(cudaStream_t stream) {
  return on_own_stream(cudaStreamQuery, stream);
}

RANKCAST_EXPORT cudaError_t cudaStreamWaitEvent_ptsz(cudaStream_t stream, cudaEvent_t event,
                                                     unsigned flags) {
  return on_own_stream(cudaStreamWaitEvent, stream, event, flags);
}

RANKCAST_EXPORT cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream,
                                                       cudaStreamCaptureStatus* status) {
  return on_own_stream(cudaStreamIsCapturing, stream, status);
}

RANKCAST_EXPORT cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  return on_own_stream(cudaEventRecord, event, stream);
}

RANKCAST_EXPORT cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream,
                                                          unsigned flags) {
  return on_own_stream(cudaEventRecordWithFlags, event, stream, flags);
}
