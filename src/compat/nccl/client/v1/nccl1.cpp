#include <algorithm>

#include "compat/nccl/client/core/core.h"
#include "compat/nccl/client/include/nccl1/nccl.h"

using namespace rankcast::nccl;

namespace {

template <typename Body>
ncclResult_t guarded(std::string_view function, const Body& body) {
  switch (rankcast::client::attempt(function, body)) {
    case Status::ok:
      return ncclSuccess;
    case Status::bad_pointer:
      return ncclInvalidDevicePointer;
    case Status::bad_rank:
      return ncclInvalidRank;
    case Status::bad_device_count:
      return ncclUnsupportedDeviceCount;
    case Status::bad_device:
      return ncclInvalidDeviceIndex;
    case Status::out_of_memory:
      return ncclCudaMallocFailed;
    case Status::rank_clash:
      return ncclRankMismatch;
    case Status::bad_type:
      return ncclInvalidType;
    case Status::bad_operator:
      return ncclInvalidOperation;
    case Status::bad_handle:
    case Status::unreachable:
      return ncclUnhandledCudaError;
    default:
      return ncclInvalidArgument;
  }
}

void check_rank_count(int ranks) {
  require(ranks <= 32, Status::bad_device_count, "NCCL 1 has at most 32 ranks");
}

void check_current_device(const ncclComm& comm) {
  if (const int current = rankcastLink()->current_device(); current != comm.device) {
    rankcast::wire::reject(Status::bad_handle,
                           "NCCL 1 needs the communicator's device to be current, and device " +
                               std::to_string(current) + " is; call cudaSetDevice(" +
                               std::to_string(comm.device) + ") first");
  }
}

ncclResult_t launch(Function function, const void* input, void* output, int count, int type, int op,
                    int root, ncclComm_t comm, cudaStream_t stream) {
  return guarded(name_of(function), [&] {
    using enum rankcast::wire::Type;
    constexpr std::array types{i8, i32, f16, f32, f64, i64, u64};
    require(count >= 0, Status::bad_argument, "the count is negative");
    require(type >= 0 && type < nccl_NUM_TYPES, Status::bad_type, "there is no such data type");
    require(op >= 0 && op < nccl_NUM_OPS, Status::bad_operator, "there is no such operator");
    const std::vector calls{
        checked_call({function, input, output, static_cast<std::size_t>(count),
                      static_cast<int>(types[type]), op, root, comm, stream, true})};
    if (!does_nothing(calls.front())) {
      check_current_device(*known(comm));
      ask({.verb = Verb::launch}, as_payload(calls));
    }
  });
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  constexpr std::array texts{"no error",
                             "a CUDA call failed",
                             "a system call failed",
                             "internal error",
                             "invalid device pointer",
                             "invalid rank",
                             "unsupported number of devices",
                             "device not found",
                             "invalid device index",
                             "library wrapper not set",
                             "out of device memory",
                             "the ranks disagree",
                             "invalid argument",
                             "invalid data type",
                             "invalid operator",
                             "unknown result"};
  return texts[std::min<std::size_t>(result, nccl_NUM_RESULTS)];
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return guarded(__func__, [&] { make_unique_id(target(id).internal); });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank) {
  return guarded(__func__, [&] {
    check_rank_count(ranks);
    target(comm) = nullptr;
    const Comm joined = join(id.internal, ranks, rank, rankcastLink()->current_device(),
                             /*blocking=*/true, /*from_nccl1=*/true);
    await(*joined);
    *comm = joined.get();
  });
}

ncclResult_t ncclCommInitAll(ncclComm_t* comms, int count, const int* devices) {
  return guarded(__func__, [&] {
    check_rank_count(count);
    ncclComm_t* next = &target(comms);
    for (const Comm& comm : join_all(count, devices, /*from_nccl1=*/true)) {
      await(*comm);
      *next++ = comm.get();
    }
  });
}

void ncclCommDestroy(ncclComm_t comm) {
  if (comm != nullptr) {
    guarded(__func__, [&] { leave(comm, false); });
  }
}

ncclResult_t ncclCommCount(ncclComm_t comm, int* ranks) {
  return guarded(__func__, [&] { target(ranks) = formed(comm)->ranks; });
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) {
  return guarded(__func__, [&] { target(device) = formed(comm)->device; });
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return guarded(__func__, [&] { target(rank) = formed(comm)->rank; });
}

ncclResult_t ncclAllReduce(const void* input, void* output, int count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return launch(Function::all_reduce, input, output, count, type, op, 0, comm, stream);
}

ncclResult_t ncclReduce(const void* input, void* output, int count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return launch(Function::reduce, input, output, count, type, op, root, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* input, void* output, int output_count,
                               ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return launch(Function::reduce_scatter, input, output, output_count, type, op, 0, comm, stream);
}

ncclResult_t ncclBcast(void* buffer, int count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  return launch(Function::broadcast, buffer, buffer, count, type, 0, root, comm, stream);
}

ncclResult_t ncclAllGather(const void* input, int input_count, ncclDataType_t type, void* output,
                           ncclComm_t comm, cudaStream_t stream) {
  return launch(Function::all_gather, input, output, input_count, type, 0, 0, comm, stream);
}
