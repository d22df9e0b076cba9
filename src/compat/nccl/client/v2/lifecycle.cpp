#include <algorithm>
#include <set>

#include "compat/nccl/client/v2/groups.h"

using namespace rankcast::nccl;

namespace {

/// Reads only fields that every version of the struct has.
bool is_blocking(const ncclConfig_t* config, bool otherwise = true) {
  constexpr ncclConfig_t initial = NCCL_CONFIG_INITIALIZER;
  if (config != nullptr) {
    require(config->magic == initial.magic, Status::bad_argument,
            "the config was not set to NCCL_CONFIG_INITIALIZER");
    const auto is_set = [](int field) { return field != NCCL_CONFIG_UNDEF_INT; };
    require(!is_set(config->blocking) || config->blocking == 0 || config->blocking == 1,
            Status::bad_argument, "the config's blocking must be 0 or 1");
    if (config->size >= offsetof(ncclConfig_t, netName)) {
      const int least = is_set(config->minCTAs) ? config->minCTAs : 1;
      require(least > 0 && (!is_set(config->maxCTAs) || config->maxCTAs >= least) &&
                  (!is_set(config->cgaClusterSize) || config->cgaClusterSize >= 0),
              Status::bad_argument,
              "the config's minCTAs, maxCTAs or cgaClusterSize is out of range");
    }
    otherwise = is_set(config->blocking) ? config->blocking == 1 : otherwise;
  }
  const auto settings = library_settings();
  const auto forced = settings.find("NCCL_COMM_BLOCKING");
  return forced != settings.end() ? forced->second != "0" : otherwise;
}

ncclResult_t init_rank(const char* function, ncclComm_t* comm, int ranks, int rank, int id_count,
                       ncclUniqueId* ids, const ncclConfig_t* config) {
  return grouped(function, [&](Group& group) {
    target(comm) = nullptr;
    require(id_count == 1 || (id_count > 1 && id_count <= ranks), Status::bad_argument,
            "the number of ids must lie between 1 and the number of ranks");
    const Comm joined = join(target(ids).internal, ranks, rank, rankcastLink()->current_device(),
                             is_blocking(config));
    *comm = joined.get();
    group.add_forming(joined);
  });
}

}  // namespace

RANKCAST_DEFINE(ncclResult_t, ncclGetUniqueId, ncclUniqueId* id) {
  return guarded(__func__, [&] { make_unique_id(target(id).internal); });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommInitAll, ncclComm_t* comms, int count, const int* devices) {
  return grouped(__func__, [&](Group& group) {
    ncclComm_t* next = &target(comms);
    for (const Comm& comm : join_all(count, devices)) {
      *next++ = comm.get();
      group.add_forming(comm);
    }
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommInitRank, ncclComm_t* comm, int ranks, ncclUniqueId id,
                int rank) {
  return init_rank(__func__, comm, ranks, rank, 1, &id, nullptr);
}

RANKCAST_DEFINE(ncclResult_t, ncclCommInitRankConfig, ncclComm_t* comm, int ranks, ncclUniqueId id,
                int rank, ncclConfig_t* config) {
  return init_rank(__func__, comm, ranks, rank, 1, &id, config);
}

RANKCAST_DEFINE(ncclResult_t, ncclCommInitRankScalable, ncclComm_t* comm, int ranks, int rank,
                int id_count, ncclUniqueId* ids, ncclConfig_t* config) {
  return init_rank(__func__, comm, ranks, rank, id_count, ids, config);
}

RANKCAST_DEFINE(ncclResult_t, ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t* part,
                ncclConfig_t* config) {
  return grouped(__func__, [&](Group& group) {
    const Comm parent = formed(comm);
    const bool blocking = is_blocking(config, parent->blocking);
    target(part) = nullptr;
    require(color >= NCCL_SPLIT_NOCOLOR, Status::bad_argument, "the color is negative");
    const auto reply =
        ask({.verb = Verb::split, .subject = parent->member, .amount = color, .rank = key});
    if (color != NCCL_SPLIT_NOCOLOR) {
      const Comm made = adopt(reply.value, parent->device, blocking);
      *part = made.get();
      group.add_forming(made);
      parent->latest_part = made.get();
    }
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommShrink, ncclComm_t comm, int* excluded, int excluded_count,
                ncclComm_t* rest, ncclConfig_t* config, int flags) {
  return grouped(__func__, [&](Group& group) {
    const Comm parent = formed(comm);
    const bool blocking = is_blocking(config, parent->blocking);
    target(rest) = nullptr;
    require(excluded != nullptr && excluded_count > 0, Status::bad_argument, "no rank is excluded");
    const std::set<int> ranks(excluded, excluded + excluded_count);
    require(*ranks.begin() >= 0 && *ranks.rbegin() < parent->ranks && !ranks.contains(parent->rank),
            Status::bad_rank, "an excluded rank does not exist, or is the caller");
    const auto reply = ask(
        {.verb = Verb::shrink, .flag = (flags & NCCL_SHRINK_ABORT) != 0, .subject = parent->member},
        as_payload(std::vector(ranks.begin(), ranks.end())));
    const Comm made = adopt(reply.value, parent->device, blocking);
    *rest = made.get();
    group.add_forming(made);
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommFinalize, ncclComm_t comm) {
  return comm == nullptr ? ncclSuccess : guarded(__func__, [&] {
    const Comm finalized = formed(comm);
    require(!finalized->is_finalized.exchange(true), Status::bad_argument,
            "the communicator has been finalized already");
    ask({.verb = Verb::flush_member, .subject = finalized->member});
  });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommDestroy, ncclComm_t comm) {
  return comm == nullptr ? ncclSuccess : guarded(__func__, [&] { leave(comm, false); });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommAbort, ncclComm_t comm) {
  return comm == nullptr ? ncclSuccess : guarded(__func__, [&] { leave(comm, true); });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommCount, ncclComm_t comm, int* ranks) {
  return guarded(__func__, [&] { target(ranks) = formed(comm)->ranks; });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommCuDevice, ncclComm_t comm, int* device) {
  return guarded(__func__, [&] { target(device) = formed(comm)->device; });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommUserRank, ncclComm_t comm, int* rank) {
  return guarded(__func__, [&] { target(rank) = formed(comm)->rank; });
}

RANKCAST_DEFINE(ncclResult_t, ncclCommGetAsyncError, ncclComm_t comm, ncclResult_t* result) {
  return guarded(__func__, [&] {
    const Comm asked = known(comm);
    target(result) = guarded("ncclCommGetAsyncError", [&] {
      // Programs poll the parent to learn that a non-blocking split has ended.
      ncclComm* part = asked->latest_part;
      const bool splits =
          part != nullptr && !asked->blocking && part->ranks == 0 && !await(*part, true);
      return await(*asked, true) && !splits ? Status::ok : Status::not_ready;
    });
  });
}
