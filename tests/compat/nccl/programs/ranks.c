/* Four ranks as threads or processes: ranks threads|fork SCRIPT [SLOW_RANK]. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common.h"

enum { ranks = 4, count = 1 << 16 };

typedef struct {
  int rank, slow_rank;
  const char* script;
  ncclUniqueId id;
} Part;

static int first_of(const int* buffer) {
  int value = 0;
  OK(cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static void train(const Part* part, ncclComm_t comm, int* data, cudaStream_t stream) {
  const int rank = part->rank;
  ncclComm_t pair = NULL;
  OK(ncclCommSplit(comm, rank / 2, -rank, &pair, NULL));
  int position = -1;
  OK(ncclCommUserRank(pair, &position));
  EXPECT(position, 1 - rank % 2);
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int step = 0; step < 2; ++step) {
    /* Longer than the simulator waits for a thread that may yet share links. */
    usleep(rank == part->slow_rank && step == 1 ? 250000 : 0);
    OK(cudaMemcpy(data, &rank, sizeof rank, cudaMemcpyHostToDevice));
    OK(rankcastCompute(stream, 100 + 10 * rank, "forward"));
    OK(ncclAllReduce(data, data, count, ncclInt, ncclSum, pair, stream));
    OK(ncclGroupStart());
    OK(ncclSend(data, count, ncclInt, (rank + 1) % ranks, comm, stream));
    OK(ncclRecv(data + count, count, ncclInt, (rank + 3) % ranks, comm, stream));
    OK(ncclGroupEnd());
    EXPECT(first_of(data + count), rank == 1 || rank == 2 ? 1 : 5);
    OK(ncclAllReduce(data, data, count, ncclInt, ncclSum, comm, stream));
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
    }
    EXPECT(first_of(data), 12);
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%d %.3f %ld\n", rank, rankcastTime() * 1e9,
         (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
  OK(ncclCommDestroy(pair));
}

/* Rank 2 makes the mistake that the script names. */
static void err(const Part* part, ncclComm_t comm, int* data, cudaStream_t stream) {
#define DOES(mistake) (part->rank == 2 && strcmp(part->script, mistake) == 0)
  if (DOES("die")) {
    raise(SIGKILL);
  } else if (DOES("abort")) {
    OK(ncclCommAbort(comm));
  } else if (strcmp(part->script, "send-first") == 0) {
    OK(ncclSend(data, 1, ncclInt, part->rank ^ 1, comm, stream));
    OK(ncclRecv(data, 1, ncclInt, part->rank ^ 1, comm, stream));
  } else if (DOES("open-group")) {
    OK(ncclGroupStart());
    OK(ncclReduce(data, data, 8, ncclInt, ncclSum, 2, comm, stream));
  } else if (DOES("call")) {
    OK(ncclBcast(data, 8, ncclInt, 0, comm, stream));
  } else if (!DOES("skip")) {
    OK(ncclReduce(data, data + DOES("overlap"), 8 + DOES("count"),
                  DOES("type") ? ncclFloat : ncclInt, ncclSum, DOES("root") ? 1 : 2, comm, stream));
    OK(cudaStreamSynchronize(stream));
    ncclResult_t fault = ncclSuccess;
    OK(ncclCommGetAsyncError(comm, &fault));
    EXPECT(fault, ncclRemoteError);
  }
  OK(cudaStreamSynchronize(stream));
}

/* Rank 2 is lost, and the others shrink the communicator while their call waits for it. */
static void recover(const Part* part, ncclComm_t comm, int* data, cudaStream_t stream) {
  int lost = 2;
  ncclComm_t rest = NULL;
  if (part->rank == lost) {
    return;
  }
  if (part->rank == 0) {
    OK(ncclAllReduce(data, data, 1, ncclInt, ncclSum, comm, stream));
    for (int polls = 0; polls < 20; ++polls) {
      EXPECT(cudaStreamQuery(stream), cudaErrorNotReady);
    }
  }
  OK(ncclCommShrink(comm, &lost, 1, &rest, NULL, part->rank == 0 ? NCCL_SHRINK_ABORT : 0));
  OK(cudaMemcpy(data, &part->rank, sizeof(int), cudaMemcpyHostToDevice));
  OK(ncclAllReduce(data, data, 1, ncclInt, ncclSum, rest, stream));
  EXPECT(first_of(data), 0 + 1 + 3);
}

static void* run(void* argument) {
  const Part* part = argument;
  int* data = allocate_on(part->rank, sizeof(int) * 2 * count);
  cudaStream_t stream = NULL;
  ncclComm_t comm = NULL;
  OK(cudaStreamCreate(&stream));
  if (!DOES("absent")) {
    OK(ncclCommInitRank(&comm, ranks, part->id, part->rank));
    const int recovers = strcmp(part->script, "recover") == 0;
    (strcmp(part->script, "train") == 0 ? train
     : recovers                         ? recover
                                        : err)(part, comm, data, stream);
  }
  OK(cudaFree(data));
  return NULL;
}

int main(int argc, char** argv) {
  const int forks = strcmp(argv[1], "fork") == 0;
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  OK(cudaSetDevice(0));
  Part parts[ranks];
  pthread_t threads[ranks];
  for (int rank = 0; rank < ranks; ++rank) {
    parts[rank] = (Part){rank, argc > 3 ? atoi(argv[3]) : -1, argv[2], id};
    if (!forks) {
      OK(pthread_create(&threads[rank], NULL, run, &parts[rank]));
    } else if (fork() == 0) {
      run(&parts[rank]);
      return 0;
    }
  }
  for (int rank = 0; rank < ranks; ++rank) {
    int status = 0;
    OK(forks ? wait(&status) < 0 : pthread_join(threads[rank], NULL));
    EXPECT(WIFEXITED(status) ? WEXITSTATUS(status) : 0, 0);
  }
  return 0;
}
