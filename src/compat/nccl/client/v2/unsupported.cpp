// Functions that exist so that programs load. None reads its arguments.

#include "compat/nccl/client/v2/groups.h"

using namespace rankcast::nccl;

#define RANKCAST_UNSUPPORTED(name, ...)                                                  \
  RANKCAST_DEFINE(ncclResult_t, name, __VA_ARGS__) {                                     \
    return guarded(#name, [] { require(false, Status::unsupported, "not supported"); }); \
  }

RANKCAST_UNSUPPORTED(ncclCommRevoke, ncclComm_t, int)
RANKCAST_UNSUPPORTED(ncclCommGetUniqueId, ncclComm_t, ncclUniqueId*)
RANKCAST_UNSUPPORTED(ncclCommGrow, ncclComm_t, int, const ncclUniqueId*, int, ncclComm_t*,
                     ncclConfig_t*)
RANKCAST_UNSUPPORTED(ncclCommSuspend, ncclComm_t, int)
RANKCAST_UNSUPPORTED(ncclCommResume, ncclComm_t)
RANKCAST_UNSUPPORTED(ncclCommMemStats, ncclComm_t, ncclCommMemStat_t, uint64_t*)
RANKCAST_UNSUPPORTED(ncclPutSignal, const void*, size_t, ncclDataType_t, int, ncclWindow_t, size_t,
                     int, int, unsigned, ncclComm_t, cudaStream_t)
RANKCAST_UNSUPPORTED(ncclSignal, int, int, int, unsigned, ncclComm_t, cudaStream_t)
RANKCAST_UNSUPPORTED(ncclWaitSignal, int, ncclWaitSignalDesc_t*, ncclComm_t, cudaStream_t)
RANKCAST_UNSUPPORTED(ncclDevCommCreate, void)
RANKCAST_UNSUPPORTED(ncclDevCommDestroy, void)
RANKCAST_UNSUPPORTED(ncclCommQueryProperties, void)
RANKCAST_UNSUPPORTED(ncclParamBind, void)
RANKCAST_UNSUPPORTED(ncclParamGet, void)
RANKCAST_UNSUPPORTED(ncclParamGetI8, void)
RANKCAST_UNSUPPORTED(ncclParamGetI16, void)
RANKCAST_UNSUPPORTED(ncclParamGetI32, void)
RANKCAST_UNSUPPORTED(ncclParamGetI64, void)
RANKCAST_UNSUPPORTED(ncclParamGetU8, void)
RANKCAST_UNSUPPORTED(ncclParamGetU16, void)
RANKCAST_UNSUPPORTED(ncclParamGetU32, void)
RANKCAST_UNSUPPORTED(ncclParamGetU64, void)
RANKCAST_UNSUPPORTED(ncclParamGetStr, void)
RANKCAST_UNSUPPORTED(ncclParamGetParameter, void)
RANKCAST_UNSUPPORTED(ncclParamGetAllParameterKeys, void)
RANKCAST_UNSUPPORTED(ncclParamDumpAll, void)
RANKCAST_UNSUPPORTED(ncclResetDebugInit, void)
