/* One thread gathers a number from each of four GPUs. It builds with NCCL 2 and with NCCL 1. */
#include <nccl.h>
#include <stdio.h>

enum { gpus = 4 };

int main(void) {
  ncclComm_t comms[gpus];
  int* all[gpus];
  if (ncclCommInitAll(comms, gpus, NULL) != ncclSuccess) {
    return 1;
  }
  for (int i = 0; i < gpus; ++i) {
    const int own = i + 1;
    cudaSetDevice(i);
    cudaMalloc((void**)&all[i], gpus * sizeof own);
    cudaMemcpy(all[i] + i, &own, sizeof own, cudaMemcpyHostToDevice);
  }

#ifdef NCCL_MAJOR
  ncclGroupStart();
  for (int i = 0; i < gpus; ++i) {
    ncclAllGather(all[i] + i, all[i], 1, ncclInt, comms[i], 0);
  }
  ncclGroupEnd();
#else
  for (int i = 0; i < gpus; ++i) {
    cudaSetDevice(i);
    ncclAllGather(all[i] + i, 1, ncclInt, all[i], comms[i], 0);
  }
#endif

  int gathered[gpus];
  cudaMemcpy(gathered, all[gpus - 1], sizeof gathered, cudaMemcpyDeviceToHost);
  printf("sum %d\n", gathered[0] + gathered[1] + gathered[2] + gathered[3]);
  for (int i = 0; i < gpus; ++i) {
    ncclCommDestroy(comms[i]);
  }
  return 0;
}
