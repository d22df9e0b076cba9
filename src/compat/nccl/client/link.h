#pragma once

#include <cstdint>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>

#include "compat/nccl/protocol/protocol.h"

#define RANKCAST_EXPORT extern "C" __attribute__((visibility("default")))

namespace rankcast::client {

/// A pointer's allocation, which is 0 for memory that the simulator cannot reach.
struct Location {
  wire::Place place;
  std::uint64_t bytes_left = 0;
  std::uint32_t gpu = 0;
  bool on_host = false;
};

/// What libcudart shares with libnccl. Failures are thrown as wire::Rejection.
struct Link {
  /// Returns a reply whose status is ok or not_ready.
  wire::Reply (*ask)(wire::Request request, std::string_view payload, int descriptor);
  Location (*locate)(const void* pointer);
  int (*current_device)();
  std::uint32_t (*gpu_of_device)(int device);
  std::uint64_t (*take_label)(const void* buffer);  ///< For wire::Call::label.
};

}  // namespace rankcast::client

RANKCAST_EXPORT const rankcast::client::Link* rankcastLink();

namespace rankcast::client {

inline void require(bool holds, wire::Status status, std::string_view reason) {
  if (!holds) {
    wire::reject(status, std::string(reason));
  }
}

template <typename Value>
Value& target(Value* pointer) {
  require(pointer != nullptr, wire::Status::bad_argument, "a pointer argument is null");
  return *pointer;
}

/// For what the simulator should know, but the program need not fail over.
inline void inform(const wire::Request& request, std::string_view payload = {}) {
  try {
    rankcastLink()->ask(request, payload, -1);
  } catch (const wire::Rejection&) {  // NOLINT(bugprone-empty-catch): there is no one to tell.
  }
}

/// Runs the body of a C function. A failure is printed and reported to the simulator, and its
/// reason is kept in `reason`.
template <typename Body>
wire::Status attempt(std::string_view function, const Body& body, std::string* reason = nullptr) {
  wire::Rejection failure{wire::Status::out_of_memory, "out of memory"};
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return wire::Status::ok;
    } else {
      return body();
    }
  } catch (wire::Rejection& rejection) {
    failure = std::move(rejection);
  } catch (const std::bad_alloc&) {
    failure.status = wire::Status::out_of_memory;
  }
  const std::string report = std::string(function) + ": " + failure.reason;
  std::fprintf(stderr, "rankcast: %s\n", report.c_str());
  inform({.verb = wire::Verb::failure}, report);
  if (reason != nullptr) {
    *reason = failure.reason;
  }
  return failure.status;
}

}  // namespace rankcast::client
