/* One group of all-reduces on four GPUs: grouped CALLS. It prints, in microseconds, the estimate
   and the time that it saw. */
#include "common.h"

enum { ranks = 4, count = 1000 };

static void reduce_all(const ncclComm_t* comms, float* const* data, int calls) {
  OK(ncclGroupStart());
  for (int call = 0; call < calls; ++call) {
    for (int i = 0; i < ranks; ++i) {
      float* part = data[i] + (size_t)call * count;
      OK(ncclAllReduce(part, part, count, ncclFloat, ncclSum, comms[i], 0));
    }
  }
}

int main(int argc, char** argv) {
  EXPECT(argc, 2);
  const int calls = atoi(argv[1]);
  ncclComm_t comms[ranks];
  float* data[ranks];
  OK(ncclCommInitAll(comms, ranks, NULL));
  for (int i = 0; i < ranks; ++i) {
    data[i] = allocate_on(i, sizeof(float) * count * calls);
  }
  ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  reduce_all(comms, data, calls);
  OK(ncclGroupSimulateEnd(&info));
  reduce_all(comms, data, calls);
  OK(ncclGroupEnd() || cudaDeviceSynchronize());
  printf("%f %f\n", info.estimatedTime, rankcastTime() * 1e6);
  return 0;
}
