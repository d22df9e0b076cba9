/* The less common parts of the CUDA runtime: runtime SCRIPT. */
#include <pthread.h>

#include "common.h"

cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t stream);
cudaError_t cudaMallocArray(void);

static void* fail_in_nccl(void* unused) {
  EXPECT(ncclGroupEnd(), ncclInvalidUsage);
  return unused;
}

static void misuse(void) {
  cudaEvent_t untimed = NULL;
  cudaStream_t on_other_gpu = NULL;
  ncclComm_t comm = NULL;
  pthread_t thread;
  float milliseconds = 0;
  OK(cudaSetDeviceFlags(cudaDeviceScheduleYield) || cudaProfilerStart());
  OK(cudaSetDevice(1) || cudaStreamCreate(&on_other_gpu) || cudaSetDevice(0));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  EXPECT(cudaEventRecord(untimed, on_other_gpu), 400);
  OK(cudaEventRecordWithFlags(untimed, 0, 0) || cudaEventSynchronize(untimed));
  EXPECT(cudaEventElapsedTime(&milliseconds, untimed, untimed), 400);
  EXPECT(cudaDeviceEnablePeerAccess(0, 0), 101);
  EXPECT(cudaDeviceEnablePeerAccess(1, 1), 1);
  OK(cudaDeviceEnablePeerAccess(1, 0));
  EXPECT(cudaDeviceEnablePeerAccess(1, 0), 704);
  OK(cudaDeviceDisablePeerAccess(1));
  EXPECT(cudaDeviceDisablePeerAccess(1), 705);
  EXPECT(cudaMallocArray(), 801);
  OK(ncclCommInitAll(&comm, 1, NULL) || ncclCommFinalize(comm));
  EXPECT(ncclCommFinalize(comm), ncclInvalidArgument);
  OK(pthread_create(&thread, NULL, fail_in_nccl, NULL) || pthread_join(thread, NULL));
  OK(strcmp(ncclGetLastError(comm), "no group is open"));
}

static void rows(void) {
  char text[] = "--------";
  void* data = NULL;
  size_t pitch = 0;
  OK(cudaMallocPitch(&data, &pitch, 4, 2));
  OK(cudaMemcpy2DAsync(data, pitch, "abcdefgh", 4, 4, 2, cudaMemcpyHostToDevice, 0));
  OK(cudaMemcpy2D(text, 4, data, pitch, 2, 2, cudaMemcpyDeviceToHost));
  puts(text);
}

/* The thread's own stream ends at 7 us, and another at 12 us. Only the legacy one awaits both. */
static void wait_with(cudaError_t (*synchronize)(cudaStream_t)) {
  cudaStream_t other = NULL;
  OK(cudaStreamCreate(&other) || rankcastCompute(cudaStreamPerThread, 7, NULL));
  OK(cudaStreamSynchronize(cudaStreamPerThread) || rankcastCompute(other, 5, NULL));
  OK(synchronize(0));
  printf("%f\n", rankcastTime() * 1e6);
}

int main(int argc, char** argv) {
  EXPECT(argc, 2);
  if (strcmp(argv[1], "misuse") == 0) {
    misuse();
  } else if (strcmp(argv[1], "rows") == 0) {
    rows();
  } else {
    wait_with(strcmp(argv[1], "legacy") == 0 ? cudaStreamSynchronize : cudaStreamSynchronize_ptsz);
  }
  return 0;
}
