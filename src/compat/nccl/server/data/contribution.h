#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "compat/nccl/host/envelope.h"
#include "compat/nccl/server/data/memory.h"
#include "compat/nccl/server/graph.h"
#include "plan/plan.h"

namespace rankcast::live {

using RoundId = Id<struct RoundTag>;

/// One rank's part in a collective or a message.
struct Contribution {
  wire::Call call;
  Buffer input;
  Buffer output;
  Buffer factor;
  ThreadId thread;
  OpId operation;  ///< Not valid until the rank has made the call.
  RoundId round;   ///< Of a message that may be timed as part of a collective.
  bool ready = false;
  bool is_followed = false;  ///< By another collective of its member, in the same group.

  [[nodiscard]] std::uint64_t bytes() const { return wire::bytes_of(call); }
};

/// The call as the engine sees it.
Node node_of(const wire::Call& call, std::uint32_t ranks);
/// "ncclReduce(count 4, ncclFloat32, ncclSum, root 0)".
std::string describe(const wire::Call& call);
/// Whether two ranks' calls can be the same collective.
bool agree(const wire::Call& a, const wire::Call& b);

enum class Overlap : std::uint8_t { none, in_place, illegal };
Overlap overlap_of(const wire::Call& call, std::uint32_t ranks, std::uint32_t rank);
/// What makes this function's call an in-place one.
std::string in_place_form(wire::Function function);

/// Runs the plan on the members' buffers. A lone member needs no plan.
void move_data(const plan::Plan* plan, std::span<const Contribution> members);

}  // namespace rankcast::live
