#include "compat/nccl/client/core/core.h"

namespace rankcast::nccl {
namespace {

wire::Place checked_buffer(const void* pointer, std::uint64_t shares, const wire::Call& call,
                           const ncclComm& comm, const std::string& name) {
  if (shares == 0 || call.count == 0) {
    return {};
  }
  const client::Location found = rankcastLink()->locate(pointer);
  if (found.place.allocation == 0) {
    wire::reject(Status::bad_pointer,
                 name + " is not memory from cudaMalloc, cudaHostAlloc or ncclMemAlloc");
  }
  if (call.count > found.bytes_left / wire::bytes_of(call.type) / shares) {
    wire::reject(Status::bad_pointer, name + " has " + std::to_string(found.bytes_left) +
                                          " bytes, too few for " + std::to_string(shares) + " x " +
                                          std::to_string(call.count) + " elements");
  }
  if (call.from_nccl1 != 0 && !found.on_host && found.gpu != comm.gpu) {
    wire::reject(Status::bad_pointer, name + " is on another device than the communicator");
  }
  return found.place;
}

void set_operator(wire::Call& call, int op, ncclComm& comm) {
  if (op >= 0 && op < static_cast<int>(wire::Reduction::scaled_sum)) {
    call.reduction = static_cast<wire::Reduction>(op);
    return;
  }
  const std::scoped_lock lock(comm.mutex);
  const auto found = comm.factors.find(op);
  require(found != comm.factors.end(), Status::bad_operator, "there is no such operator");
  require(found->second.type == call.type, Status::bad_operator,
          "the operator was made for another data type");
  call.reduction = wire::Reduction::scaled_sum;
  call.factor_place = found->second.place;
  call.factor = found->second.bits;
}

}  // namespace

wire::Type checked_type(int type) {
  require(type >= 0 && type < std::ssize(wire::type_bytes), Status::bad_type,
          "there is no such data type");
  return static_cast<wire::Type>(type);
}

wire::Call checked_call(const Arguments& arguments) {
  const Comm comm = formed(arguments.comm);
  if (arguments.root < 0 || arguments.root >= comm->ranks) {
    wire::reject(Status::bad_rank, "there is no rank " + std::to_string(arguments.root) +
                                       " among " + std::to_string(comm->ranks));
  }
  wire::Call call{.function = arguments.function,
                  .type = checked_type(arguments.type),
                  .root = arguments.root,
                  .member = comm->member,
                  .stream = reinterpret_cast<std::uintptr_t>(arguments.stream),
                  .count = arguments.count,
                  .from_nccl1 = arguments.from_nccl1,
                  .label = rankcastLink()->take_label(
                      arguments.input != nullptr ? arguments.input : arguments.output)};
  set_operator(call, arguments.op, *comm);
  const wire::Shape shape = wire::shape_of(call, comm->ranks, comm->rank);
  call.input = checked_buffer(arguments.input, shape.input, call, *comm, "sendbuff");
  call.output = checked_buffer(arguments.output, shape.output, call, *comm, "recvbuff");
  return call;
}

}  // namespace rankcast::nccl
