#pragma once

#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(value, expected) expect((long)(value), (long)(expected), #value, __LINE__)
#define OK(call) EXPECT(call, 0)

static inline void expect(long value, long expected, const char* text, int line) {
  if (value != expected) {
    fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, text, value, expected);
    exit(9);
  }
}

static inline void* allocate_on(int device, size_t bytes) {
  void* pointer = NULL; /* NOLINT(modernize-use-nullptr): this is C. */
  OK(cudaSetDevice(device));
  OK(cudaMalloc(&pointer, bytes));
  return pointer;
}
