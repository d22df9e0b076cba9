#include <cstring>

#include "compat/nccl/client/v2/groups.h"

using namespace rankcast::nccl;

namespace {

ncclResult_t enqueue(const Arguments& arguments) {
  return grouped(name_of(arguments.function), [&](Group& group) {
    const auto call = checked_call(arguments);
    group.note_mode(*known(arguments.comm));
    if (!does_nothing(call)) {
      group.add_call(call);
    }
  });
}

/// Registration only speeds up real transfers, so a handle is just the buffer's address.
void* registered(ncclComm_t comm, void* buffer, std::size_t bytes) {
  formed(comm);
  require(rankcastLink()->locate(buffer).bytes_left >= bytes, Status::bad_pointer,
          "the range is not within one allocation of device memory");
  return buffer;
}

ncclResult_t result_of_cuda(cudaError_t error) {
  if (error == cudaErrorInvalidValue) {
    return ncclInvalidArgument;
  }
  return error == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

}  // namespace

RANKCAST_DEFINE(ncclResult_t, ncclAllReduce, const void* input, void* output, size_t count,
                ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::all_reduce, input, output, count, type, op, 0, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclReduceScatter, const void* input, void* output, size_t count,
                ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::reduce_scatter, input, output, count, type, op, 0, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclReduce, const void* input, void* output, size_t count,
                ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm,
                cudaStream_t stream) {
  return enqueue({Function::reduce, input, output, count, type, op, root, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclAllGather, const void* input, void* output, size_t count,
                ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::all_gather, input, output, count, type, ncclSum, 0, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclAlltoAll, const void* input, void* output, size_t count,
                ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::alltoall, input, output, count, type, ncclSum, 0, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclBroadcast, const void* input, void* output, size_t count,
                ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::broadcast, input, output, count, type, ncclSum, root, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclGather, const void* input, void* output, size_t count,
                ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::gather, input, output, count, type, ncclSum, root, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclScatter, const void* input, void* output, size_t count,
                ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::scatter, input, output, count, type, ncclSum, root, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclBcast, void* buffer, size_t count, ncclDataType_t type, int root,
                ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::broadcast, buffer, buffer, count, type, ncclSum, root, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclSend, const void* input, size_t count, ncclDataType_t type,
                int peer, ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::send, input, nullptr, count, type, ncclSum, peer, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclRecv, void* output, size_t count, ncclDataType_t type, int peer,
                ncclComm_t comm, cudaStream_t stream) {
  return enqueue({Function::receive, nullptr, output, count, type, ncclSum, peer, comm, stream});
}

RANKCAST_DEFINE(ncclResult_t, ncclRedOpCreatePreMulSum, ncclRedOp_t* op, void* scalar,
                ncclDataType_t type, ncclScalarResidence_t residence, ncclComm_t comm) {
  return guarded(__func__, [&] {
    const Comm owner = formed(comm);
    ncclComm::Factor factor{.type = checked_type(type)};
    require(scalar != nullptr, Status::bad_argument, "the scalar is null");
    if (residence == ncclScalarHostImmediate) {
      std::memcpy(&factor.bits, scalar, bytes_of(factor.type));
    } else {
      factor.place = rankcastLink()->locate(scalar).place;
      require(factor.place.allocation != 0, Status::bad_pointer, "the scalar is not device memory");
    }
    static std::atomic<int> next_operator = ncclNumOps;
    const std::scoped_lock lock(owner->mutex);
    owner->factors[target(op) = static_cast<ncclRedOp_t>(next_operator++)] = factor;
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclRedOpDestroy, ncclRedOp_t op, ncclComm_t comm) {
  return guarded(__func__, [&] {
    const Comm owner = known(comm);
    const std::scoped_lock lock(owner->mutex);
    require(owner->factors.erase(op) > 0, Status::bad_operator,
            "the operator is built in, or is not one of this communicator");
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclMemAlloc, void** pointer, size_t bytes) {
  return result_of_cuda(cudaMalloc(pointer, bytes));
}

RANKCAST_DEFINE(ncclResult_t, ncclMemFree, void* pointer) {
  return result_of_cuda(cudaFree(pointer));
}

RANKCAST_DEFINE(ncclResult_t, ncclCommRegister, ncclComm_t comm, void* buffer, size_t bytes,
                void** handle) {
  return guarded(__func__, [&] { target(handle) = registered(comm, buffer, bytes); });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommDeregister, ncclComm_t comm, void* /*handle*/) {
  return guarded(__func__, [&] { known(comm); });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommWindowRegister, ncclComm_t comm, void* buffer, size_t bytes,
                ncclWindow_t* window, int /*flags*/) {
  return guarded(__func__, [&] {
    target(window) = static_cast<ncclWindow_t>(registered(comm, buffer, bytes));
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommWindowDeregister, ncclComm_t comm, ncclWindow_t window) {
  return pncclCommDeregister(comm, window);
}

RANKCAST_DEFINE(ncclResult_t, ncclWinGetUserPtr, ncclComm_t comm, ncclWindow_t window,
                void** buffer) {
  return guarded(__func__, [&] { target(buffer) = registered(comm, window, 1); });
}
