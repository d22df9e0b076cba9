/* One all-reduce on eight GPUs: reduce TYPE OPERATOR COUNT, in NCCL's numbers. */
#include "common.h"

int main(int argc, char** argv) {
  EXPECT(argc, 4);
  const size_t count = strtoull(argv[3], NULL, 10);
  ncclComm_t comms[8];
  OK(ncclCommInitAll(comms, 8, NULL) || ncclGroupStart());
  for (int i = 0; i < 8; ++i) {
    void* data = allocate_on(i, 4 * count);
    OK(ncclAllReduce(data, data, count, atoi(argv[1]), atoi(argv[2]), comms[i], 0));
  }
  return ncclGroupEnd();
}
