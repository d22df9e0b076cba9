/* Times 2 ms of work with events: events ROUTE, where ROUTE is how it waits for them. It prints the
   result of cudaEventElapsedTime, and the milliseconds. */
#include <pthread.h>

#include "common.h"

typedef struct {
  cudaStream_t stream;
  pthread_barrier_t* barrier; /* If set, the thread stays until the main one has read the time. */
} Waiter;

static void* synchronize(void* argument) {
  const Waiter* waiter = argument;
  OK(cudaStreamSynchronize(waiter->stream));
  if (waiter->barrier) {
    pthread_barrier_wait(waiter->barrier);
    pthread_barrier_wait(waiter->barrier);
  }
  return NULL;
}

#define IS(route) (strcmp(argv[1], route) == 0)

int main(int argc, char** argv) {
  EXPECT(argc, 2);
  char* on_other_gpu = allocate_on(1, 1);
  char* data = allocate_on(0, 1);
  char* pinned = NULL;
  char byte = 0;
  cudaStream_t stream = NULL;
  cudaStream_t idle = NULL;
  cudaEvent_t start = NULL;
  cudaEvent_t end = NULL;
  pthread_t thread;
  pthread_barrier_t barrier;
  float milliseconds = -1;
  OK(cudaMallocHost((void**)&pinned, 1) || cudaMemset(data, 1, 1));
  OK(cudaStreamCreate(&stream) || cudaStreamCreate(&idle));
  OK(cudaEventCreate(&start) || cudaEventCreate(&end) || cudaEventRecord(start, stream));
  OK(rankcastCompute(stream, 2000, NULL) || cudaEventRecord(end, stream));
  Waiter waiter = {stream, IS("barrier") ? &barrier : NULL};

  if (IS("stream")) {
    OK(cudaStreamSynchronize(stream));
  } else if (IS("other-stream")) {
    OK(cudaStreamSynchronize(idle));
  } else if (IS("device")) {
    OK(cudaDeviceSynchronize());
  } else if (IS("event")) {
    OK(cudaEventSynchronize(end));
  } else if (IS("copy") || IS("far-copy")) {
    OK(cudaMemcpy(&byte, IS("copy") ? data : on_other_gpu, 1, cudaMemcpyDeviceToHost));
  } else if (IS("flag")) {
    OK(cudaMemcpyAsync(pinned, data, 1, cudaMemcpyDeviceToHost, stream));
    while (*(volatile char*)pinned == 0) {
    }
  } else if (IS("joined")) {
    OK(pthread_create(&thread, NULL, synchronize, &waiter) || pthread_join(thread, NULL));
  } else if (IS("barrier")) {
    OK(pthread_barrier_init(&barrier, NULL, 2));
    OK(pthread_create(&thread, NULL, synchronize, &waiter));
    pthread_barrier_wait(&barrier);
  }
  while ((IS("poll-event") && cudaEventQuery(end)) ||
         (IS("poll-stream") && cudaStreamQuery(stream)) ||
         (IS("poll-time") && cudaEventElapsedTime(&milliseconds, start, end))) {
  }

  const cudaError_t result = cudaEventElapsedTime(&milliseconds, start, end);
  printf("%d %g\n", result, milliseconds);
  EXPECT(cudaEventQuery(end), result);
  if (IS("barrier")) {
    pthread_barrier_wait(&barrier);
    OK(pthread_join(thread, NULL));
  }
  return 0;
}
