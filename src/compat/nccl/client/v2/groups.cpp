#include "compat/nccl/client/v2/groups.h"

#include <algorithm>

namespace rankcast::nccl {

namespace {

/// One for the process, as in NCCL. Not a string, since programs call NCCL from static destructors.
std::array<char, 512>& last_error() {
  static std::array<char, 512> text{};
  return text;
}

/// The simulator knows of a group that holds calls, even if the process is killed. This tells it of
/// an empty one.
struct ThreadGroup {
  Group group;

  ~ThreadGroup() {
    if (group.depth > 0 && !group.is_announced) {
      client::inform({.verb = Verb::open_group});
    }
  }
};

Status launch_calls(const Group& group) {
  const auto drop = [&] {
    if (group.is_announced) {
      client::inform({.verb = Verb::close_group, .amount = std::ssize(group.calls)});
    }
  };
  if (group.failure != Status::ok || group.calls.empty()) {
    drop();
    return group.failure;
  }
  try {
    require(group.forming.empty(), Status::bad_usage,
            "one group cannot both make communicators and communicate");
    ask({.verb = Verb::launch}, as_payload(group.calls));
  } catch (const wire::Rejection&) {
    drop();
    throw;
  }
  return Status::ok;
}

}  // namespace

Group& this_group() {
  thread_local ThreadGroup state;
  return state.group;
}

void keep_last_error(std::string_view reason) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  last_error().at(reason.copy(last_error().data(), last_error().size() - 1)) = '\0';
}

void Group::add_call(const wire::Call& call) {
  calls.push_back(call);
  // At depth 1 it is a lone call, which is launched at once.
  if (depth > 1 && !std::exchange(is_announced, true)) {
    ask({.verb = Verb::open_group}, as_payload(calls));
  }
}

void Group::note_mode(const ncclComm& comm) {
  (comm.blocking ? has_blocking : has_non_blocking) = true;
  require(!(has_blocking && has_non_blocking), Status::bad_argument,
          "blocking and non-blocking communicators cannot share a group");
}

void Group::add_forming(const Comm& comm) {
  forming.push_back(comm);
  note_mode(*comm);
}

Status end_group() {
  require(this_group().depth > 0, Status::bad_usage, "no group is open");
  if (--this_group().depth > 0) {
    return Status::ok;
  }
  const Group group = std::exchange(this_group(), {});
  if (const Status status = launch_calls(group); status != Status::ok) {
    return status;
  }
  if (group.has_non_blocking && !group.forming.empty()) {
    return Status::not_ready;
  }
  for (const Comm& comm : group.forming) {
    await(*comm);
  }
  return Status::ok;
}

ncclResult_t result_of(Status status) {
  switch (status) {
    case Status::ok:
      return ncclSuccess;
    case Status::not_ready:
      return ncclInProgress;
    case Status::bad_usage:
    case Status::rank_clash:
    case Status::unsupported:
      return ncclInvalidUsage;
    case Status::bad_handle:
    case Status::out_of_memory:
    case Status::unreachable:
      return ncclUnhandledCudaError;
    case Status::peer_aborted:
      return ncclRemoteError;
    default:
      return ncclInvalidArgument;
  }
}

}  // namespace rankcast::nccl

using namespace rankcast::nccl;

RANKCAST_DEFINE(ncclResult_t, ncclGroupStart, void) {
  ++this_group().depth;
  return ncclSuccess;
}

RANKCAST_DEFINE(ncclResult_t, ncclGroupEnd, void) { return guarded(__func__, end_group); }

RANKCAST_DEFINE(ncclResult_t, ncclGroupSimulateEnd, ncclSimInfo_t* info) {
  return guarded(__func__, [&] {
    if (this_group().depth != 1) {
      return end_group();
    }
    const auto calls = std::exchange(this_group().calls, {});
    const Status status = end_group();
    constexpr ncclSimInfo_t initial = NCCL_SIM_INFO_INITIALIZER;
    require(target(info).magic == initial.magic, Status::bad_argument,
            "the argument was not set to NCCL_SIM_INFO_INITIALIZER");
    if (status == Status::ok) {
      const auto picoseconds =
          calls.empty() ? 0 : ask({.verb = Verb::estimate}, as_payload(calls)).value;
      info->estimatedTime = static_cast<float>(static_cast<double>(picoseconds) / 1e6);
    }
    return status;
  });
}

RANKCAST_DEFINE(const char*, ncclGetErrorString, ncclResult_t result) {
  constexpr std::array texts{
      "no error",         "a CUDA call failed", "a system call failed",    "internal error",
      "invalid argument", "invalid usage",      "another rank has failed", "still in progress",
      "timed out",        "unknown result"};
  return texts[std::min<std::size_t>(result, ncclNumResults)];
}

RANKCAST_DEFINE(const char*, ncclGetLastError, ncclComm_t /*comm*/) { return last_error().data(); }

RANKCAST_DEFINE(ncclResult_t, ncclGetVersion, int* version) {
  return guarded(__func__, [&] { target(version) = NCCL_VERSION_CODE; });
}
