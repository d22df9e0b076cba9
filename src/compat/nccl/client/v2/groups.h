#pragma once

#include "compat/nccl/client/core/core.h"
#include "compat/nccl/client/include/nccl.h"

/// Defines a function under its profiling name, and gives it its usual name as well.
#define RANKCAST_DEFINE(result, name, ...)                                          \
  RANKCAST_EXPORT result name(__VA_ARGS__) __attribute__((weak, alias("p" #name))); \
  RANKCAST_EXPORT result p##name(__VA_ARGS__)

namespace rankcast::nccl {

/// The calls that a thread has made since its outermost ncclGroupStart.
struct Group {
  int depth = 0;
  Status failure = Status::ok;
  std::vector<wire::Call> calls;
  std::vector<Comm> forming;
  bool has_blocking = false;
  bool has_non_blocking = false;
  bool is_announced = false;  ///< Whether the simulator knows that it holds calls.

  void add_call(const wire::Call& call);
  void note_mode(const ncclComm& comm);
  void add_forming(const Comm& comm);
};

Group& this_group();
/// Closes one level, and at the outermost submits the calls.
Status end_group();
void keep_last_error(std::string_view reason);
ncclResult_t result_of(Status status);

template <typename Body>
ncclResult_t guarded(std::string_view function, const Body& body) {
  std::string reason;
  const Status status = client::attempt(function.substr(function.find("nccl")), body, &reason);
  if (!reason.empty()) {
    keep_last_error(reason);
  }
  return result_of(status);
}

/// A lone call is a group of one. A call that fails makes its whole group fail.
template <typename Body>
ncclResult_t grouped(std::string_view function, const Body& body) {
  return guarded(function, [&] {
    Group& group = this_group();
    ++group.depth;
    try {
      body(group);
    } catch (const wire::Rejection& rejection) {
      group.failure = rejection.status;
      end_group();
      throw;
    }
    return end_group();
  });
}

}  // namespace rankcast::nccl
