#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "compat/nccl/client/link.h"

// What NCCL 1 and NCCL 2 have in common. Failures are thrown as wire::Rejection.

struct ncclComm {
  struct Factor {
    rankcast::wire::Type type{};
    rankcast::wire::Place place;
    std::uint64_t bits = 0;
  };

  std::uint64_t member = 0;
  int device = 0;
  std::uint32_t gpu = 0;
  bool blocking = true;
  std::atomic<int> ranks = 0;  ///< Zero until it has formed.
  std::atomic<int> rank = 0;
  std::atomic<bool> is_finalized = false;
  std::atomic<ncclComm*> latest_part = nullptr;  ///< From ncclCommSplit.
  std::mutex mutex;                              ///< Guards `factors`.
  std::map<int, Factor> factors;                 ///< By operator.
};

namespace rankcast::nccl {

using client::require;
using client::target;
using wire::as_payload;
using wire::Function;
using wire::Status;
using wire::Verb;
using Comm = std::shared_ptr<ncclComm>;
using UniqueId = std::span<char, 128>;

wire::Reply ask(const wire::Request& request, std::string_view payload = {});

/// NCCL's and MSCCL's variables, from the environment and then from NCCL's configuration files.
std::map<std::string, std::string> library_settings();

void make_unique_id(UniqueId id);
/// Does not wait for the other ranks.
Comm join(UniqueId id, int ranks, int rank, int device, bool blocking = true,
          bool from_nccl1 = false);
/// Does not wait either.
std::vector<Comm> join_all(int count, const int* devices, bool from_nccl1 = false);
/// Makes the handle of a member that the simulator has made.
Comm adopt(std::uint64_t member, int device, bool blocking);
/// Whether it has formed. Throws its asynchronous error, if it has one.
bool await(ncclComm& comm, bool only_asks = false);
/// Refuses a handle that is null, destroyed or corrupt.
Comm known(const ncclComm* handle);
/// Also refuses one that has not formed.
Comm formed(const ncclComm* handle);
void leave(const ncclComm* handle, bool aborts);

/// A communication call as the program gave it, with NCCL 2's numbers.
struct Arguments {
  Function function{};
  const void* input = nullptr;
  void* output = nullptr;
  std::size_t count = 0;
  int type = 0;
  int op = 0;
  int root = 0;
  const ncclComm* comm = nullptr;
  void* stream = nullptr;
  bool from_nccl1 = false;
};

wire::Type checked_type(int type);
wire::Call checked_call(const Arguments& arguments);
/// A collective of no elements does nothing, and needs no partners.
inline bool does_nothing(const wire::Call& call) {
  return call.count == 0 && !wire::is_message(call);
}

}  // namespace rankcast::nccl
