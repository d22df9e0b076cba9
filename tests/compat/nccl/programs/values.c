/* Every collective, type and operator against plain loops, for NCCL 1 and 2: values RANKS COUNT. */
#include <math.h>
#include <stdint.h>

#include "common.h"

enum { most_ranks = 16 };
enum { all_reduce, reduce, reduce_scatter, all_gather, broadcast, alltoall, gather, scatter };

/* `mantissa` is 0 for an integer. */
typedef struct {
  ncclDataType_t id;
  int bytes, mantissa, is_signed;
} Type;

static const Type types[] = {
    {ncclChar, 1, 0, 1},       {ncclInt, 4, 0, 1},        {ncclInt64, 8, 0, 1},
    {ncclUint64, 8, 0, 0},     {ncclHalf, 2, 10, 1},      {ncclFloat, 4, 23, 1},
    {ncclDouble, 8, 52, 1},
#ifdef NCCL_MAJOR
    {ncclUint8, 1, 0, 0},      {ncclUint32, 4, 0, 0},     {ncclBfloat16, 2, 7, 1},
    {ncclFloat8e4m3, 1, 3, 1}, {ncclFloat8e5m2, 1, 2, 1},
#endif
};

#ifdef NCCL_MAJOR
enum { kinds = 8, ops = 5 };
#else
enum { kinds = 5, ops = 4 };
#endif

typedef struct {
  int kind, op, in_place, ranks, count, root;
  Type type;
} Case;

/* For values that the type holds exactly. */
static uint64_t bits_of(Type type, double value) {
  if (type.mantissa == 0 || value == 0) {
    return (uint64_t)(int64_t)value;
  }
  const int width = 8 * type.bytes;
  int exponent = 0;
  const double fraction = 2 * frexp(fabs(value), &exponent) - 1;
  const uint64_t biased = exponent - 2 + (1 << (width - type.mantissa - 2));
  return (uint64_t)(value < 0) << (width - 1) | biased << type.mantissa |
         (uint64_t)ldexp(fraction, type.mantissa);
}

/* Small enough that sums and products of four are exact in any order, even in 8 bits. */
static double input_of(const Case* c, int rank, int index) {
  const unsigned draw = (rank * 7919U + index * 104729U + 1) * 2654435761U >> 20;
  if (c->kind >= all_gather) {
    return (4 + draw % 4) << draw / 4 % 5;
  }
  return (1 + draw % 2) * (c->type.is_signed && draw % 3 == 0 ? -1.0 : 1.0);
}

static double reduced(const Case* c, int index) {
  double value = input_of(c, 0, index);
  for (int rank = 1; rank < c->ranks; ++rank) {
    const double term = input_of(c, rank, index);
    const double results[] = {value + term, value * term, fmax(value, term), fmin(value, term),
                              value + term};
    value = results[c->op];
  }
  return c->op == 4 ? value / c->ranks : value;
}

static double output_of(const Case* c, int rank, int i) {
  switch (c->kind) {
    case reduce_scatter:
      return reduced(c, rank * c->count + i);
    case all_gather:
    case gather:
      return input_of(c, i / c->count, i % c->count);
    case broadcast:
      return input_of(c, c->root, i);
    case alltoall:
      return input_of(c, i / c->count, rank * c->count + i % c->count);
    case scatter:
      return input_of(c, c->root, rank * c->count + i);
    default:
      return reduced(c, i);
  }
}

static ncclResult_t call(const Case* c, char* in, char* out, ncclComm_t comm, cudaStream_t s) {
  const ncclDataType_t type = c->type.id;
  const ncclRedOp_t op = (ncclRedOp_t)c->op;
  switch (c->kind) {
    case all_reduce:
      return ncclAllReduce(in, out, c->count, type, op, comm, s);
    case reduce:
      return ncclReduce(in, out, c->count, type, op, c->root, comm, s);
    case reduce_scatter:
      return ncclReduceScatter(in, out, c->count, type, op, comm, s);
#ifdef NCCL_MAJOR
    case all_gather:
      return ncclAllGather(in, out, c->count, type, comm, s);
    case alltoall:
      return ncclAlltoAll(in, out, c->count, type, comm, s);
    case gather:
      return ncclGather(in, out, c->count, type, c->root, comm, s);
    case scatter:
      return ncclScatter(in, out, c->count, type, c->root, comm, s);
    default:
      return c->in_place ? ncclBcast(in, c->count, type, c->root, comm, s)
                         : ncclBroadcast(in, out, c->count, type, c->root, comm, s);
#else
    case all_gather:
      return ncclAllGather(in, c->count, type, out, comm, s);
    default:
      OK(cudaMemcpyAsync(out, in, (size_t)c->count * c->type.bytes, cudaMemcpyDefault, s));
      return ncclBcast(out, c->count, type, c->root, comm, s);
#endif
  }
}

static void check(const Case* c, ncclComm_t* comms, cudaStream_t* streams, char** memory) {
  const int n = c->ranks;
  const size_t width = c->type.bytes;
  const size_t shard = c->count * width;
  const int inputs = c->kind == reduce_scatter || c->kind == alltoall || c->kind == scatter ? n : 1;
  const int outputs = c->kind == all_gather || c->kind == alltoall || c->kind == gather ? n : 1;
  char* host = malloc(n * shard);
  char* out[most_ranks];
#ifdef NCCL_MAJOR
  OK(ncclGroupStart());
#endif
  for (int rank = 0; rank < n; ++rank) {
    char* in = memory[rank] + (c->in_place && outputs > inputs ? rank * shard : 0);
    out[rank] = memory[rank] + (!c->in_place ? n : inputs > outputs ? rank : 0) * shard;
    for (int i = 0; i < inputs * c->count; ++i) {
      const uint64_t bits = bits_of(c->type, input_of(c, rank, i));
      memcpy(host + i * width, &bits, width);
    }
    OK(cudaMemsetAsync(memory[rank], 0x55, 2 * shard * n, streams[rank]));
    OK(cudaMemcpyAsync(in, host, inputs * shard, cudaMemcpyHostToDevice, streams[rank]));
    OK(cudaSetDevice(rank) || call(c, in, out[rank], comms[rank], streams[rank]));
  }
#ifdef NCCL_MAJOR
  OK(ncclGroupEnd());
#endif
  for (int rank = 0; rank < n; ++rank) {
    const int has_output = rank == c->root || (c->kind != reduce && c->kind != gather);
    OK(cudaMemcpy(host, out[rank], outputs * shard, cudaMemcpyDeviceToHost));
    for (int i = 0; has_output && i < outputs * c->count; ++i) {
      const uint64_t bits = bits_of(c->type, output_of(c, rank, i));
      if (memcmp(host + i * width, &bits, width) != 0) {
        fprintf(stderr, "kind %d type %d op %d in place %d: rank %d is wrong at %d\n", c->kind,
                c->type.id, c->op, c->in_place, rank, i);
        exit(9);
      }
    }
  }
  free(host);
}

int main(int argc, char** argv) {
  EXPECT(argc, 3);
  Case c = {.ranks = atoi(argv[1]), .count = atoi(argv[2])};
  ncclComm_t comms[most_ranks];
  cudaStream_t streams[most_ranks];
  char* memory[most_ranks];
  for (int rank = 0; rank < c.ranks; ++rank) {
    memory[rank] = allocate_on(rank, (size_t)16 * c.ranks * c.count);
    OK(cudaStreamCreate(&streams[rank]));
  }
#ifdef NCCL_MAJOR
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  OK(ncclGroupStart());
  for (int rank = 0; rank < c.ranks; ++rank) {
    OK(cudaSetDevice(rank));
    OK(ncclCommInitRank(comms + rank, c.ranks, id, rank));
  }
  OK(ncclGroupEnd());
#else
  OK(ncclCommInitAll(comms, c.ranks, NULL));
#endif
  int cases = 0;
  for (size_t type = 0; type < sizeof types / sizeof *types; ++type) {
    c.type = types[type];
    for (c.kind = 0; c.kind < kinds && (c.ranks <= 4 || c.type.id == ncclInt); ++c.kind) {
      for (c.op = 0; c.op < (c.kind < all_gather ? ops : 1); ++c.op) {
        for (c.in_place = 0; c.in_place < (c.kind == alltoall ? 1 : 2); ++c.in_place) {
          c.root = cases++ % c.ranks;
          check(&c, comms, streams, memory);
        }
      }
    }
  }
  printf("%d cases are right\n", cases);
  return 0;
}
