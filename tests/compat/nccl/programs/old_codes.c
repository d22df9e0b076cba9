/* NCCL 1's error codes, by number. */
#include "common.h"

int main(void) {
  ncclComm_t comms[2];
  ncclComm_t made[1];
  ncclUniqueId blank = {{0}};
  OK(ncclCommInitAll(comms, 2, NULL));
  void* data = allocate_on(0, 64);
  EXPECT(ncclBcast(&blank, 1, ncclInt, 0, comms[0], 0), 4);
  EXPECT(ncclBcast(data, 1, ncclInt, 0, comms[1], 0), 4);
  EXPECT(ncclBcast(data, 1, ncclInt, 2, comms[0], 0), 5);
  EXPECT(ncclCommInitRank(made, 33, blank, 0), 6);
  EXPECT(ncclCommInitAll(made, 1, (int[]){99}), 8);
  EXPECT(ncclCommInitRank(made, 1, blank, 0), 12);
  EXPECT(ncclBcast(data, -1, ncclInt, 0, comms[0], 0), 12);
  EXPECT(ncclBcast(data, 1, (ncclDataType_t)7, 0, comms[0], 0), 13);
  EXPECT(ncclAllReduce(data, data, 1, ncclInt, (ncclRedOp_t)4, comms[0], 0), 14);
  OK(cudaSetDevice(1));
  EXPECT(ncclBcast(data, 1, ncclInt, 0, comms[0], 0), 1);
  return 0;
}
