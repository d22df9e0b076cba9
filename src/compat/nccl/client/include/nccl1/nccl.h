/* Rankcast's stand-in for NCCL 1.3. Programs tell it from NCCL 2 by the lack of NCCL_MAJOR. */
#pragma once

#include "../cuda_runtime.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define CUDA_HAS_HALF 1
#define NCCL_UNIQUE_ID_BYTES 128

typedef struct ncclComm* ncclComm_t;
typedef struct {
  char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

typedef enum {
  ncclSuccess,
  ncclUnhandledCudaError,
  ncclSystemError,
  ncclInternalError,
  ncclInvalidDevicePointer,
  ncclInvalidRank,
  ncclUnsupportedDeviceCount,
  ncclDeviceNotFound,
  ncclInvalidDeviceIndex,
  ncclLibWrapperNotSet,
  ncclCudaMallocFailed,
  ncclRankMismatch,
  ncclInvalidArgument,
  ncclInvalidType,
  ncclInvalidOperation,
  nccl_NUM_RESULTS
} ncclResult_t;

typedef enum { ncclSum, ncclProd, ncclMax, ncclMin, nccl_NUM_OPS } ncclRedOp_t;

typedef enum {
  ncclChar,
  ncclInt,
  ncclHalf,
  ncclFloat,
  ncclDouble,
  ncclInt64,
  ncclUint64,
  nccl_NUM_TYPES
} ncclDataType_t;

const char* ncclGetErrorString(ncclResult_t result);
ncclResult_t ncclGetUniqueId(ncclUniqueId* id);
ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank);
ncclResult_t ncclCommInitAll(ncclComm_t* comms, int count, const int* devices);
void ncclCommDestroy(ncclComm_t comm);
ncclResult_t ncclCommCount(ncclComm_t comm, int* ranks);
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device);
ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank);

/* None of these waits for another rank, so one thread may call them for each device in turn. */
ncclResult_t ncclAllReduce(const void* input, void* output, int count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclReduce(const void* input, void* output, int count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclReduceScatter(const void* input, void* output, int output_count,
                               ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream);
ncclResult_t ncclBcast(void* buffer, int count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream);
ncclResult_t ncclAllGather(const void* input, int input_count, ncclDataType_t type, void* output,
                           ncclComm_t comm, cudaStream_t stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
