/* One thread that has four GPUs send to each other: sends SCRIPT. It prints three times in
   microseconds: the estimates for rank 0's calls alone and for all calls, and the time that it saw.
   Then comes a byte that rank 2 received. */
#include "common.h"

enum { ranks = 4, mebibyte = 1 << 20, block = mebibyte / ranks };

typedef struct {
  ncclComm_t comms[ranks];
  char* from[ranks];
  char* to[ranks];
  const char* script;
} World;

#define IS(name) (strcmp(w->script, name) == 0)

static void send_to(const World* w, int rank, int peer, size_t offset, size_t bytes) {
  OK(ncclSend(w->from[rank] + offset, bytes, ncclChar, peer % ranks, w->comms[rank], 0));
}

static void receive_from(const World* w, int rank, int peer, size_t offset, size_t bytes) {
  OK(ncclRecv(w->to[rank] + offset, bytes, ncclChar, peer % ranks, w->comms[rank], 0));
}

static void shift(const World* w, int rank, int to, int from) {
  OK(ncclGroupStart());
  send_to(w, rank, to, 0, mebibyte);
  receive_from(w, rank, from, 0, mebibyte);
  OK(ncclGroupEnd());
}

static void calls_of(const World* w, int rank) {
  if (IS("all-pairs") || IS("uneven") || IS("one-inbox")) {
    for (int peer = 0; peer < ranks; ++peer) {
      /* In the uneven exchange, only rank 1 has anything to send. */
      send_to(w, rank, peer, (size_t)peer * block, IS("uneven") && rank != 1 ? 0 : block);
      receive_from(w, rank, peer, IS("one-inbox") ? 0 : (size_t)peer * block,
                   IS("uneven") && peer != 1 ? 0 : block);
    }
  } else if (IS("gather-in-place")) {
    for (int peer = 0; peer < ranks; ++peer) {
      send_to(w, rank, peer, (size_t)rank * block, block);
      receive_from(w, rank, peer, (size_t)peer * block, block);
    }
  } else if (IS("zigzag")) {
    /* The ring 0, 1, 3, 2, which no one rank's calls give away. */
    shift(w, rank, (int[]){1, 3, 0, 2}[rank], (int[]){2, 0, 3, 1}[rank]);
  } else if (IS("backwards")) {
    shift(w, rank, rank + 3, rank + 1);
  } else if (IS("swaps")) {
    shift(w, rank, rank ^ 2, rank ^ 2);
  } else if (IS("chain") && rank == 0) {
    send_to(w, rank, 1, 0, mebibyte);
  } else if (IS("chain") && rank == 3) {
    receive_from(w, rank, 2, 0, mebibyte);
  } else {
    shift(w, rank, rank + 1, rank + 3);
  }
}

static void run_group(const World* w, int first, int last) {
  OK(ncclGroupStart());
  for (int rank = first; rank <= last; ++rank) {
    calls_of(w, rank);
  }
  OK(ncclGroupEnd());
}

static float estimate_of(const World* w, int callers) {
  ncclSimInfo_t info = NCCL_SIM_INFO_INITIALIZER;
  OK(ncclGroupStart());
  for (int rank = 0; rank < callers; ++rank) {
    calls_of(w, rank);
  }
  OK(ncclGroupSimulateEnd(&info));
  return info.estimatedTime;
}

static int byte_of(const World* w, int rank, size_t offset) {
  char value = 0;
  OK(cudaMemcpy(&value, w->to[rank] + offset, 1, cudaMemcpyDeviceToHost));
  return value;
}

int main(int argc, char** argv) {
  EXPECT(argc, 2);
  World world = {.script = argv[1]};
  World* w = &world;
  OK(ncclCommInitAll(w->comms, ranks, NULL));
  for (int rank = 0; rank < ranks; ++rank) {
    w->from[rank] = allocate_on(rank, mebibyte);
    w->to[rank] =
        IS("in-place") || IS("gather-in-place") ? w->from[rank] : allocate_on(rank, mebibyte + 8);
    OK(cudaMemset(w->from[rank], 10 + rank, mebibyte));
  }
  w->to[3] = IS("shared") ? w->to[1] + 8 : w->to[3];
  const float estimates[] = {estimate_of(w, 1), estimate_of(w, ranks)};

  if (IS("late")) {
    /* Rank 1 needs only its neighbours, so it can end before rank 3 starts. */
    run_group(w, 0, 2);
    EXPECT(byte_of(w, 1, 0), 10);
    run_group(w, 3, 3);
  } else if (IS("eight")) {
    /* Rank 0 is twice in one cycle of messages. */
    OK(ncclGroupStart());
    shift(w, 0, 1, 2);
    shift(w, 1, 0, 0);
    shift(w, 2, 0, 0);
    OK(ncclGroupEnd());
    shift(w, 0, 2, 1);
  } else {
    run_group(w, 0, ranks - 1);
  }
  for (int rank = 0; rank < ranks; ++rank) {
    OK(cudaSetDevice(rank) || cudaDeviceSynchronize());
  }
  printf("%f %f %f %d\n", estimates[0], estimates[1], rankcastTime() * 1e6, byte_of(w, 2, block));
  return 0;
}
