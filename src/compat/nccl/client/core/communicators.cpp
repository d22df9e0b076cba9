#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "compat/nccl/client/core/core.h"

namespace rankcast::nccl {
namespace {

constexpr std::string_view id_mark = "rankcast";

struct Handles {
  std::mutex mutex;
  std::map<const ncclComm*, Comm> alive;
  std::vector<Comm> destroyed;  ///< Kept, so that no new handle has the address of a stale one.
};

Handles& handles() {
  static auto* const table = new Handles;
  return *table;
}

std::string settings_payload() {
  std::string payload;
  for (const auto& [name, value] : library_settings()) {
    payload += name + '=' + value + '\0';
  }
  return payload;
}

}  // namespace

wire::Reply ask(const wire::Request& request, std::string_view payload) {
  return rankcastLink()->ask(request, payload, -1);
}

void make_unique_id(UniqueId id) {
  std::random_device random;
  const std::array<std::uint32_t, 2> token{random(), random()};
  std::ranges::fill(id, 0);
  id_mark.copy(id.data(), id_mark.size());
  std::memcpy(&id[id_mark.size()], token.data(), sizeof token);
}

Comm adopt(std::uint64_t member, int device, bool blocking) {
  auto comm = std::make_shared<ncclComm>();
  comm->member = member;
  comm->device = device;
  comm->gpu = rankcastLink()->gpu_of_device(device);
  comm->blocking = blocking;
  const std::scoped_lock lock(handles().mutex);
  return handles().alive[comm.get()] = comm;
}

Comm join(UniqueId id, int ranks, int rank, int device, bool blocking, bool from_nccl1) {
  require(ranks >= 1, Status::bad_device_count, "the number of ranks must be at least 1");
  require(rank >= 0 && rank < ranks, Status::bad_rank,
          "there is no rank " + std::to_string(rank) + " among " + std::to_string(ranks));
  require(std::string_view(id.data(), id_mark.size()) == id_mark, Status::bad_argument,
          "the id did not come from ncclGetUniqueId; give every rank a copy of the same one");
  wire::Request request{.verb = Verb::join,
                        .gpu = rankcastLink()->gpu_of_device(device),
                        .flag = from_nccl1,
                        .amount = ranks,
                        .rank = rank};
  std::memcpy(&request.subject, &id[id_mark.size()], sizeof request.subject);
  return adopt(ask(request, settings_payload()).value, device, blocking);
}

std::vector<Comm> join_all(int count, const int* devices, bool from_nccl1) {
  require(count >= 1, Status::bad_device_count, "the number of devices must be at least 1");
  const auto device_of = [&](int rank) { return devices != nullptr ? devices[rank] : rank; };
  std::set<std::uint32_t> gpus;
  for (int rank = 0; rank < count; ++rank) {
    require(gpus.insert(rankcastLink()->gpu_of_device(device_of(rank))).second, Status::bad_usage,
            "a device is listed twice");
  }
  std::array<char, UniqueId::extent> id{};
  make_unique_id(id);
  std::vector<Comm> comms(count);
  for (int rank = 0; rank < count; ++rank) {
    comms[rank] = join(id, count, rank, device_of(rank), /*blocking=*/true, from_nccl1);
  }
  return comms;
}

bool await(ncclComm& comm, bool only_asks) {
  const wire::Reply reply =
      ask({.verb = Verb::await_member, .flag = only_asks, .subject = comm.member});
  if (reply.status == Status::ok) {
    comm.rank = static_cast<int>(reply.second);
    comm.ranks = static_cast<int>(reply.value);
  }
  return comm.ranks > 0;
}

Comm known(const ncclComm* handle) {
  const std::scoped_lock lock(handles().mutex);
  const auto found = handles().alive.find(handle);
  require(found != handles().alive.end(), Status::bad_argument,
          "the communicator is null, destroyed or corrupt");
  return found->second;
}

Comm formed(const ncclComm* handle) {
  Comm comm = known(handle);
  require(comm->ranks > 0 || await(*comm, true), Status::bad_argument,
          "the communicator is not ready; end its group, or poll ncclCommGetAsyncError");
  return comm;
}

void leave(const ncclComm* handle, bool aborts) {
  const Comm comm = known(handle);
  if (!aborts) {
    ask({.verb = Verb::flush_member, .subject = comm->member});
  }
  ask({.verb = Verb::leave, .flag = aborts, .subject = comm->member});
  const std::scoped_lock lock(handles().mutex);
  handles().alive.erase(handle);
  handles().destroyed.push_back(comm);
}

}  // namespace rankcast::nccl
