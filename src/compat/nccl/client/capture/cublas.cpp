// cuBLAS only counts its launches, since the agent knows each product's shape.

#include "compat/nccl/client/capture/stubs.h"

#define RANKCAST_MULTIPLIES(name) \
  RANKCAST_EXPORT int name() { return rankcast::cudart::launch_kernel(nullptr); }

RANKCAST_MULTIPLIES(cublasSgemm_v2)
RANKCAST_MULTIPLIES(cublasDgemm_v2)
RANKCAST_MULTIPLIES(cublasCgemm_v2)
RANKCAST_MULTIPLIES(cublasZgemm_v2)
RANKCAST_MULTIPLIES(cublasSgemmEx)
RANKCAST_MULTIPLIES(cublasGemmEx)
RANKCAST_MULTIPLIES(cublasSgemmStridedBatched)
RANKCAST_MULTIPLIES(cublasDgemmStridedBatched)
RANKCAST_MULTIPLIES(cublasCgemmStridedBatched)
RANKCAST_MULTIPLIES(cublasZgemmStridedBatched)
RANKCAST_MULTIPLIES(cublasGemmStridedBatchedEx)
RANKCAST_MULTIPLIES(cublasSgemv_v2)
RANKCAST_MULTIPLIES(cublasDgemv_v2)
RANKCAST_MULTIPLIES(cublasCgemv_v2)
RANKCAST_MULTIPLIES(cublasZgemv_v2)
RANKCAST_MULTIPLIES(cublasSdot_v2)
RANKCAST_MULTIPLIES(cublasDdot_v2)
RANKCAST_MULTIPLIES(cublasDotEx)
RANKCAST_MULTIPLIES(cublasLtMatmul)

RANKCAST_GIVES_HANDLE(cublasCreate_v2)
RANKCAST_GIVES_HANDLE(cublasLtCreate)
RANKCAST_GIVES_HANDLE(cublasLtMatmulDescCreate)
RANKCAST_GIVES_HANDLE(cublasLtMatmulPreferenceCreate)
RANKCAST_GIVES_HANDLE(cublasLtMatrixLayoutCreate)

RANKCAST_SUCCEEDS(cublasDestroy_v2)
RANKCAST_SUCCEEDS(cublasSetStream_v2)
RANKCAST_SUCCEEDS(cublasSetWorkspace_v2)
RANKCAST_SUCCEEDS(cublasSetMathMode)
RANKCAST_SUCCEEDS(cublasSetPointerMode_v2)
RANKCAST_SUCCEEDS(cublasSetSmCountTarget)
RANKCAST_SUCCEEDS(cublasLtDestroy)
RANKCAST_SUCCEEDS(cublasLtMatmulDescDestroy)
RANKCAST_SUCCEEDS(cublasLtMatmulDescSetAttribute)
RANKCAST_SUCCEEDS(cublasLtMatmulPreferenceDestroy)
RANKCAST_SUCCEEDS(cublasLtMatmulPreferenceSetAttribute)
RANKCAST_SUCCEEDS(cublasLtMatrixLayoutDestroy)
RANKCAST_SUCCEEDS(cublasLtMatrixLayoutSetAttribute)

RANKCAST_EXPORT int cublasGetMathMode(void* /*handle*/, int* mode) { return *mode = 0; }
RANKCAST_EXPORT int cublasGetPointerMode_v2(void* /*handle*/, int* mode) { return *mode = 0; }

RANKCAST_EXPORT int cublasLtMatmulAlgoGetHeuristic(void* /*handle*/, void* /*product*/, void* /*a*/,
                                                   void* /*b*/, void* /*c*/, void* /*d*/,
                                                   void* /*preference*/, int /*wanted*/,
                                                   void* /*results*/, int* found) {
  *found = 1;
  return 0;
}
