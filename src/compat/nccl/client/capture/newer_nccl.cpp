// The forms of NCCL 2.32 that take a last argument with options, which change nothing here.

#include "compat/nccl/client/include/nccl.h"
#include "compat/nccl/client/link.h"

RANKCAST_EXPORT ncclResult_t ncclAllReduceConfig(const void* input, void* output, size_t count,
                                                 ncclDataType_t type, ncclRedOp_t op,
                                                 ncclComm_t comm, cudaStream_t stream) {
  return ncclAllReduce(input, output, count, type, op, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclReduceScatterConfig(const void* input, void* output, size_t count,
                                                     ncclDataType_t type, ncclRedOp_t op,
                                                     ncclComm_t comm, cudaStream_t stream) {
  return ncclReduceScatter(input, output, count, type, op, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclReduceConfig(const void* input, void* output, size_t count,
                                              ncclDataType_t type, ncclRedOp_t op, int root,
                                              ncclComm_t comm, cudaStream_t stream) {
  return ncclReduce(input, output, count, type, op, root, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclAllGatherConfig(const void* input, void* output, size_t count,
                                                 ncclDataType_t type, ncclComm_t comm,
                                                 cudaStream_t stream) {
  return ncclAllGather(input, output, count, type, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclAlltoAllConfig(const void* input, void* output, size_t count,
                                                ncclDataType_t type, ncclComm_t comm,
                                                cudaStream_t stream) {
  return ncclAlltoAll(input, output, count, type, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclBroadcastConfig(const void* input, void* output, size_t count,
                                                 ncclDataType_t type, int root, ncclComm_t comm,
                                                 cudaStream_t stream) {
  return ncclBroadcast(input, output, count, type, root, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclGatherConfig(const void* input, void* output, size_t count,
                                              ncclDataType_t type, int root, ncclComm_t comm,
                                              cudaStream_t stream) {
  return ncclGather(input, output, count, type, root, comm, stream);
}

RANKCAST_EXPORT ncclResult_t ncclScatterConfig(const void* input, void* output, size_t count,
                                               ncclDataType_t type, int root, ncclComm_t comm,
                                               cudaStream_t stream) {
  return ncclScatter(input, output, count, type, root, comm, stream);
}
