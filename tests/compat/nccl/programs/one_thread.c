/* One thread that drives two GPUs: one_thread SCRIPT. */
#include "common.h"

typedef struct {
  ncclComm_t comms[2];
  cudaStream_t streams[2];
  char* data[2];
} Gpus;

int cudaLaunchKernel(const void* kernel);

static void all_reduce(const Gpus* g, size_t count, ncclDataType_t type, const ncclRedOp_t* ops) {
  for (int i = 0; i < 2; ++i) {
    OK(ncclAllReduce(g->data[i], g->data[i], count, type, ops ? ops[i] : ncclSum, g->comms[i],
                     g->streams[i]));
  }
}

static char byte_at(const char* pointer) {
  char value = 0;
  OK(cudaMemcpy(&value, pointer, 1, cudaMemcpyDeviceToHost));
  return value;
}

static void codes(const Gpus* g) {
  char* data = g->data[0];
  ncclComm_t comm = g->comms[0];
  ncclComm_t made[2];
  ncclUniqueId id;
  ncclConfig_t config = {0};
  OK(ncclGetUniqueId(&id));
  EXPECT(ncclGroupEnd(), ncclInvalidUsage);
  EXPECT(ncclGetVersion(NULL), ncclInvalidArgument);
  EXPECT(ncclBcast(data, 1, ncclInt, 0, NULL, 0), ncclInvalidArgument);
  EXPECT(ncclBcast(data, 1, ncclNumTypes, 0, comm, 0), ncclInvalidArgument);
  EXPECT(ncclBcast(&id, 1, ncclInt, 0, comm, 0), ncclInvalidArgument);
  EXPECT(ncclBcast(data, (size_t)1 << 62, ncclInt, 0, comm, 0), ncclInvalidArgument);
  EXPECT(ncclAllReduce(data, data, 1, ncclInt, ncclNumOps, comm, 0), ncclInvalidArgument);
  EXPECT(ncclRedOpDestroy(ncclSum, comm), ncclInvalidArgument);
  EXPECT(ncclSend(data, 1, ncclInt, 0, comm, 0), ncclInvalidUsage);
  EXPECT(ncclCommInitRank(made, 2, id, 2), ncclInvalidArgument);
  EXPECT(ncclCommInitRankConfig(made, 1, id, 0, &config), ncclInvalidArgument);
  EXPECT(ncclCommInitAll(made, 2, ((int[]){0, 99})), ncclInvalidArgument);
  EXPECT(ncclCommInitAll(made, 2, ((int[]){1, 1})), ncclInvalidUsage);
  EXPECT(ncclCommSuspend(comm, 0), ncclInvalidUsage);
  EXPECT(cudaMalloc((void**)made, (size_t)1 << 40), cudaErrorMemoryAllocation);
  OK(ncclBcast(NULL, 0, ncclInt, 0, comm, 0));
  OK(ncclGroupStart());
  OK(ncclBcast(data, 1, ncclInt, 0, comm, 0));
  EXPECT(ncclBcast(data, 1, ncclInt, 2, comm, 0), ncclInvalidArgument);
  EXPECT(ncclGroupEnd(), ncclInvalidArgument);
  OK(ncclCommDestroy(NULL));
  OK(ncclCommDestroy(comm));
  EXPECT(ncclCommDestroy(comm), ncclInvalidArgument);
}

static void non_blocking(Gpus* g) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  ncclRedOp_t ops[2];
  for (int i = 0; i < 2; ++i) {
    OK(cudaSetDevice(i));
    EXPECT(ncclCommInitRankConfig(&g->comms[i], 2, id, i, &config), ncclInProgress);
    ncclResult_t state = ncclSystemError;
    OK(ncclCommGetAsyncError(g->comms[0], &state));
    EXPECT(state, i == 0 ? ncclInProgress : ncclSuccess);
    OK(cudaMemset(g->data[i], 3 + i, 8));
  }
  char ten = 10;
  OK(ncclRedOpCreatePreMulSum(&ops[0], &ten, ncclChar, ncclScalarHostImmediate, g->comms[0]));
  OK(ncclRedOpCreatePreMulSum(&ops[1], g->data[1] + 7, ncclChar, ncclScalarDevice, g->comms[1]));
  OK(ncclGroupStart());
  all_reduce(g, 4, ncclChar, ops);
  OK(ncclGroupEnd());
  EXPECT(byte_at(g->data[0]), 3 * 10 + 4 * 4);
}

/* Prints the estimate and the events' time for 1 MiB, in microseconds. */
static void timed(const Gpus* g) {
  ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  OK(ncclGroupStart());
  all_reduce(g, 1 << 18, ncclFloat, NULL);
  OK(ncclGroupSimulateEnd(&info));
  cudaEvent_t start = NULL;
  cudaEvent_t end = NULL;
  OK(cudaSetDevice(0));
  OK(cudaEventCreate(&start) || cudaEventCreate(&end) || cudaEventRecord(start, g->streams[0]));
  OK(ncclGroupStart() || ncclGroupStart());
  all_reduce(g, 1 << 18, ncclFloat, NULL);
  OK(ncclGroupEnd() || ncclGroupEnd() || cudaEventRecord(end, g->streams[0]));
  EXPECT(cudaEventQuery(end), cudaErrorNotReady);
  float milliseconds = 0;
  OK(cudaEventSynchronize(end) || cudaEventElapsedTime(&milliseconds, start, end));
  printf("%f %f\n", info.estimatedTime, milliseconds * 1e3);
}

/* 5 us on GPU 0, then by an event 7 us on GPU 1, then by the host 11 us on GPU 0. */
static void ordered(const Gpus* g) {
  cudaEvent_t event = NULL;
  OK(rankcastCompute(g->streams[0], 5, NULL) || cudaSetDevice(0) || cudaEventCreate(&event));
  OK(cudaEventRecord(event, g->streams[0]) || cudaStreamWaitEvent(g->streams[1], event, 0));
  OK(rankcastCompute(g->streams[1], 7, NULL) || cudaStreamSynchronize(g->streams[1]));
  OK(rankcastCompute(g->streams[0], 11, NULL));
}

/* Sums that are not exact, as bit patterns. */
static void rounding(const Gpus* g) {
  const struct {
    ncclDataType_t type;
    unsigned terms[2], sum;
  } cases[] = {
      {ncclHalf, {0x6800, 0x3c00}, 0x6800},     /* 2048 + 1 is a tie, and goes to the even 2048. */
      {ncclHalf, {0x6800, 0x4200}, 0x6802},     /* 2048 + 3 goes to 2052. */
      {ncclHalf, {0x7bff, 0x7bff}, 0x7c00},     /* Infinity. */
      {ncclHalf, {0x03ff, 0x0001}, 0x0400},     /* From subnormal to normal. */
      {ncclBfloat16, {0x4380, 0x4040}, 0x4382}, /* 256 + 3 goes to 260. */
      {ncclFloat8e4m3, {0x7e, 0x7e}, 0x7e},     /* It saturates at 448. */
      {ncclFloat8e5m2, {0x81, 0x82}, 0x83},     /* Negative subnormals. */
      {ncclInt, {0x7fffffff, 1}, 0x80000000},
  };
  for (size_t c = 0; c < sizeof cases / sizeof *cases; ++c) {
    for (int i = 0; i < 2; ++i) {
      OK(cudaMemcpy(g->data[i], &cases[c].terms[i], 4, cudaMemcpyHostToDevice));
    }
    OK(ncclGroupStart());
    all_reduce(g, 1, cases[c].type, NULL);
    OK(ncclGroupEnd());
    unsigned sum = 0;
    OK(cudaMemcpyPeer(g->data[0] + 8, 0, g->data[1], 1, 4));
    OK(cudaMemcpy(&sum, g->data[0] + 8, 4, cudaMemcpyDeviceToHost));
    EXPECT(sum, cases[c].sum);
  }
}

static void shrink(const Gpus* g) {
  ncclComm_t made[2];
  int ranks = 0;
  OK(ncclGroupStart());
  OK(ncclCommSplit(g->comms[0], NCCL_SPLIT_NOCOLOR, 0, &made[0], NULL));
  OK(ncclCommSplit(g->comms[1], 5, 0, &made[1], NULL));
  OK(ncclGroupEnd() || made[0] != NULL || ncclCommCount(made[1], &ranks));
  EXPECT(ranks, 1);
  OK(ncclCommShrink(g->comms[1], (int[]){0}, 1, &made[0], NULL, NCCL_SHRINK_DEFAULT));
  cudaPointerAttributes attributes;
  int device = 0;
  OK(ncclCommCuDevice(made[0], &device) || cudaPointerGetAttributes(&attributes, g->data[1]));
  EXPECT(device == 1 && attributes.device == 1, 1);
}

static void poll_streams(const Gpus* g) {
  for (int idle = 0; idle < 2;) {
    idle = 0;
    for (int i = 0; i < 2; ++i) {
      OK(cudaSetDevice(i));
      idle += cudaStreamQuery(g->streams[i]) == cudaSuccess;
    }
  }
}

static void poll_lone_rank(void) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  ncclUniqueId id;
  ncclComm_t comm = NULL;
  OK(ncclGetUniqueId(&id));
  for (ncclResult_t state = ncclCommInitRankConfig(&comm, 2, id, 0, &config);
       state == ncclInProgress;) {
    OK(ncclCommGetAsyncError(comm, &state));
  }
}

/* One all-reduce runs. Three calls fail, and one of them takes a good call with it. */
static void careless(const Gpus* g) {
  OK(ncclGroupStart());
  all_reduce(g, 4, ncclChar, NULL);
  OK(ncclGroupEnd());
  cudaSetDevice(99);
  ncclGroupStart();
  ncclBcast(g->data[0], 1, ncclInt, 0, g->comms[0], 0);
  ncclBcast(g->data[1], 1, ncclInt, 7, g->comms[1], 0);
  ncclGroupEnd();
  ncclBcast(NULL, 1, ncclInt, 0, g->comms[0], 0);
}

static void leave_open(const Gpus* g, int holds_calls) {
  OK(ncclGroupStart());
  all_reduce(g, 4, ncclChar, NULL);
  OK(ncclGroupEnd() || ncclGroupStart());
  if (holds_calls) {
    all_reduce(g, 8, ncclChar, NULL);
    _Exit(0); /* No destructor runs. */
  }
}

/* Rank 1's receive buffer lies this far into rank 0's, or into its send buffer. */
static void share(const Gpus* g, size_t offset) {
  OK(ncclGroupStart());
  OK(ncclAllReduce(g->data[0] + 64, g->data[0], 16, ncclChar, ncclSum, g->comms[0], 0));
  OK(ncclAllReduce(g->data[1], g->data[0] + offset, 16, ncclChar, ncclSum, g->comms[1], 0));
  OK(ncclGroupEnd());
}

/* Prints the results of making a second communicator and of using the first. */
static void settings(const Gpus* g, const char* later_algorithms) {
  ncclComm_t made[2];
  OK(setenv("NCCL_ALGO", later_algorithms, 1));
  printf("%d ", ncclCommInitAll(made, 2, NULL));
  OK(ncclGroupStart());
  for (int i = 0; i < 2; ++i) {
    OK(ncclBcast(g->data[i], 1, ncclInt, 0, g->comms[i], 0));
  }
  printf("%d\n", ncclGroupEnd());
}

static void huge(const Gpus* g, size_t count) {
  for (int i = 0; i < 2; ++i) {
    OK(cudaMemsetAsync(g->data[i] + count - 2, 20 + i, 3, g->streams[i]));
  }
  OK(ncclGroupStart());
  all_reduce(g, count, ncclChar, NULL);
  OK(ncclGroupEnd());
  const char* last = g->data[1] + count - 1;
  printf("%d %d %d\n", byte_at(last - 2), byte_at(last), byte_at(last + 1));
}

int main(int argc, char** argv) {
  const size_t count =
      strcmp(argv[1], "huge") == 0 && argc > 2 ? strtoull(argv[2], NULL, 10) : 1 << 20;
  Gpus g;
  OK(ncclCommInitAll(g.comms, 2, NULL));
  for (int i = 0; i < 2; ++i) {
    g.data[i] = allocate_on(i, count + 1);
    OK(cudaStreamCreate(&g.streams[i]));
  }
#define IS(script) (strcmp(argv[1], script) == 0)
  if (IS("codes")) {
    codes(&g);
  } else if (IS("non-blocking")) {
    non_blocking(&g);
  } else if (IS("rounding")) {
    rounding(&g);
  } else if (IS("shrink")) {
    shrink(&g);
  } else if (IS("timed")) {
    timed(&g);
  } else if (IS("ordered")) {
    ordered(&g);
    poll_streams(&g);
  } else if (IS("poll-lone-rank")) {
    poll_lone_rank();
  } else if (IS("poll-unmatched")) {
    OK(ncclRecv(g.data[1], 1, ncclInt, 0, g.comms[1], g.streams[1]));
    poll_streams(&g);
  } else if (IS("huge")) {
    huge(&g, count);
  } else if (IS("ungrouped")) {
    all_reduce(&g, 4, ncclChar, NULL);
  } else if (IS("open-group") || IS("empty-group")) {
    leave_open(&g, IS("open-group"));
  } else if (IS("careless")) {
    careless(&g);
  } else if (IS("share")) {
    share(&g, atoi(argv[2]));
  } else if (IS("settings")) {
    settings(&g, argv[2]);
  } else if (IS("unmatched")) {
    OK(ncclSend(g.data[1], 1, ncclInt, 0, g.comms[1], 0));
  } else {
    EXPECT(cudaLaunchKernel(NULL), cudaErrorNotSupported);
  }
  return 0;
}
