/* Rankcast's stand-in for NCCL 2, with the binary interface of version 2.30.7. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "cuda_runtime.h"

#define NCCL_MAJOR 2
#define NCCL_MINOR 30
#define NCCL_PATCH 7
#define NCCL_SUFFIX ""
#define NCCL_VERSION_CODE 23007
#define NCCL_VERSION(major, minor, patch) \
  ((major) * ((major) <= 2 && (minor) <= 8 ? 1000 : 10000) + (minor) * 100 + (patch))

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define NCCL_UNIQUE_ID_BYTES 128
#define NCCL_COMM_NULL NULL
#define NCCL_SPLIT_NOCOLOR (-1)
#define NCCL_CONFIG_UNDEF_INT INT_MIN
#define NCCL_CONFIG_UNDEF_PTR NULL
#define NCCL_UNDEF_FLOAT (-1.0f)
#define NCCL_WIN_DEFAULT 0
#define NCCL_WIN_COLL_SYMMETRIC 1
#define NCCL_WIN_STRICT_ORDERING 2
#define NCCL_WIN_REQUIRED_ALIGNMENT 4096
#define NCCL_CTA_POLICY_DEFAULT 0
#define NCCL_CTA_POLICY_EFFICIENCY 1
#define NCCL_CTA_POLICY_ZERO 2
#define NCCL_SHRINK_DEFAULT 0
#define NCCL_SHRINK_ABORT 1
#define NCCL_REVOKE_DEFAULT 0
#define NCCL_SUSPEND_MEM 1

typedef struct ncclComm* ncclComm_t;
typedef struct ncclWindow_vidmem* ncclWindow_t;
typedef struct {
  char internal[NCCL_UNIQUE_ID_BYTES];
} ncclUniqueId;

typedef enum {
  ncclSuccess,
  ncclUnhandledCudaError,
  ncclSystemError,
  ncclInternalError,
  ncclInvalidArgument,
  ncclInvalidUsage,
  ncclRemoteError,
  ncclInProgress,
  ncclTimeout,
  ncclNumResults
} ncclResult_t;

typedef enum {
  ncclInt8,
  ncclUint8,
  ncclInt32,
  ncclUint32,
  ncclInt64,
  ncclUint64,
  ncclFloat16,
  ncclFloat32,
  ncclFloat64,
  ncclBfloat16,
  ncclFloat8e4m3,
  ncclFloat8e5m2,
  ncclNumTypes,
  ncclChar = ncclInt8,
  ncclInt = ncclInt32,
  ncclHalf = ncclFloat16,
  ncclFloat = ncclFloat32,
  ncclDouble = ncclFloat64
} ncclDataType_t;

typedef enum {
  ncclSum,
  ncclProd,
  ncclMax,
  ncclMin,
  ncclAvg,
  ncclNumOps,
  ncclMaxRedOp = 0x7fffffff
} ncclRedOp_t;

/* A device scalar is read when the collective runs, and a host one at once. */
typedef enum { ncclScalarDevice, ncclScalarHostImmediate } ncclScalarResidence_t;

/* Of these options only `blocking` has an effect. */
typedef struct ncclConfig {
  size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
  int cgaClusterSize;
  int minCTAs;
  int maxCTAs;
  const char* netName;
  int splitShare;
  int trafficClass;
  const char* commName;
  int collnetEnable;
  int CTAPolicy;
  int shrinkShare;
  int nvlsCTAs;
  int nChannelsPerNetPeer;
  int nvlinkCentricSched;
  int graphUsageMode;
  int numRmaCtx;
  int maxP2pPeers;
  int graphStreamOrdering;
} ncclConfig_t;

#define NCCL_CONFIG_INITIALIZER \
  {sizeof(ncclConfig_t),        \
   0xcafebeef,                  \
   NCCL_VERSION_CODE,           \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   NULL,                        \
   INT_MIN,                     \
   INT_MIN,                     \
   NULL,                        \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN,                     \
   INT_MIN}

typedef struct ncclSimInfo {
  size_t size;
  unsigned magic;
  unsigned version;
  float estimatedTime; /* In microseconds. */
} ncclSimInfo_t;

#define NCCL_SIM_INFO_INITIALIZER \
  {sizeof(ncclSimInfo_t), 0x74685283, NCCL_VERSION_CODE, NCCL_UNDEF_FLOAT}

/* Each function has a twin whose name starts with p, for profilers that wrap it. */
#define RANKCAST_NCCL(name, ...)  \
  ncclResult_t name(__VA_ARGS__); \
  ncclResult_t p##name(__VA_ARGS__)

const char* ncclGetErrorString(ncclResult_t result);
const char* pncclGetErrorString(ncclResult_t result);
const char* ncclGetLastError(ncclComm_t comm);
const char* pncclGetLastError(ncclComm_t comm);
RANKCAST_NCCL(ncclGetVersion, int* version);

RANKCAST_NCCL(ncclGetUniqueId, ncclUniqueId* id);
RANKCAST_NCCL(ncclCommInitAll, ncclComm_t* comms, int count, const int* devices);
RANKCAST_NCCL(ncclCommInitRank, ncclComm_t* comm, int ranks, ncclUniqueId id, int rank);
RANKCAST_NCCL(ncclCommInitRankConfig, ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
              ncclConfig_t* config);
RANKCAST_NCCL(ncclCommInitRankScalable, ncclComm_t* comm, int ranks, int rank, int id_count,
              ncclUniqueId* ids, ncclConfig_t* config);
RANKCAST_NCCL(ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t* part,
              ncclConfig_t* config);
RANKCAST_NCCL(ncclCommShrink, ncclComm_t comm, int* excluded, int excluded_count, ncclComm_t* rest,
              ncclConfig_t* config, int flags);
RANKCAST_NCCL(ncclCommFinalize, ncclComm_t comm);
RANKCAST_NCCL(ncclCommDestroy, ncclComm_t comm);
RANKCAST_NCCL(ncclCommAbort, ncclComm_t comm);
RANKCAST_NCCL(ncclCommCount, ncclComm_t comm, int* ranks);
RANKCAST_NCCL(ncclCommCuDevice, ncclComm_t comm, int* device);
RANKCAST_NCCL(ncclCommUserRank, ncclComm_t comm, int* rank);
RANKCAST_NCCL(ncclCommGetAsyncError, ncclComm_t comm, ncclResult_t* result);

RANKCAST_NCCL(ncclMemAlloc, void** pointer, size_t bytes);
RANKCAST_NCCL(ncclMemFree, void* pointer);
RANKCAST_NCCL(ncclCommRegister, ncclComm_t comm, void* buffer, size_t bytes, void** handle);
RANKCAST_NCCL(ncclCommDeregister, ncclComm_t comm, void* handle);
RANKCAST_NCCL(ncclCommWindowRegister, ncclComm_t comm, void* buffer, size_t bytes,
              ncclWindow_t* window, int flags);
RANKCAST_NCCL(ncclCommWindowDeregister, ncclComm_t comm, ncclWindow_t window);
RANKCAST_NCCL(ncclWinGetUserPtr, ncclComm_t comm, ncclWindow_t window, void** buffer);
RANKCAST_NCCL(ncclRedOpCreatePreMulSum, ncclRedOp_t* op, void* scalar, ncclDataType_t type,
              ncclScalarResidence_t residence, ncclComm_t comm);
RANKCAST_NCCL(ncclRedOpDestroy, ncclRedOp_t op, ncclComm_t comm);

/* Counts are in elements. Where a buffer has a share for each rank, they count one share. */
RANKCAST_NCCL(ncclAllReduce, const void* input, void* output, size_t count, ncclDataType_t type,
              ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclReduceScatter, const void* input, void* output, size_t count, ncclDataType_t type,
              ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclReduce, const void* input, void* output, size_t count, ncclDataType_t type,
              ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclAllGather, const void* input, void* output, size_t count, ncclDataType_t type,
              ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclAlltoAll, const void* input, void* output, size_t count, ncclDataType_t type,
              ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclBroadcast, const void* input, void* output, size_t count, ncclDataType_t type,
              int root, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclGather, const void* input, void* output, size_t count, ncclDataType_t type,
              int root, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclScatter, const void* input, void* output, size_t count, ncclDataType_t type,
              int root, ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclBcast, void* buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
              cudaStream_t stream);
RANKCAST_NCCL(ncclSend, const void* input, size_t count, ncclDataType_t type, int peer,
              ncclComm_t comm, cudaStream_t stream);
RANKCAST_NCCL(ncclRecv, void* output, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
              cudaStream_t stream);

RANKCAST_NCCL(ncclGroupStart, void);
RANKCAST_NCCL(ncclGroupEnd, void);
RANKCAST_NCCL(ncclGroupSimulateEnd, ncclSimInfo_t* info);

/* These say that they are not supported, and return ncclInvalidUsage. */
typedef enum {
  ncclStatGpuMemSuspend,
  ncclStatGpuMemSuspended,
  ncclStatGpuMemPersist,
  ncclStatGpuMemTotal
} ncclCommMemStat_t;
typedef struct {
  int opCnt, peer, sigIdx, ctx;
} ncclWaitSignalDesc_t;

RANKCAST_NCCL(ncclCommRevoke, ncclComm_t, int);
RANKCAST_NCCL(ncclCommGetUniqueId, ncclComm_t, ncclUniqueId*);
RANKCAST_NCCL(ncclCommGrow, ncclComm_t, int, const ncclUniqueId*, int, ncclComm_t*, ncclConfig_t*);
RANKCAST_NCCL(ncclCommSuspend, ncclComm_t, int);
RANKCAST_NCCL(ncclCommResume, ncclComm_t);
RANKCAST_NCCL(ncclCommMemStats, ncclComm_t, ncclCommMemStat_t, uint64_t*);
RANKCAST_NCCL(ncclPutSignal, const void*, size_t, ncclDataType_t, int, ncclWindow_t, size_t, int,
              int, unsigned, ncclComm_t, cudaStream_t);
RANKCAST_NCCL(ncclSignal, int, int, int, unsigned, ncclComm_t, cudaStream_t);
RANKCAST_NCCL(ncclWaitSignal, int, ncclWaitSignalDesc_t*, ncclComm_t, cudaStream_t);

#undef RANKCAST_NCCL
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
