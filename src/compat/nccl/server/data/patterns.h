#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compat/nccl/protocol/protocol.h"
#include "workload/program.h"

// Grouped sends and receives that amount to a collective. They are timed and traced as that
// collective, which pays the library's costs on whatever cluster the trace is replayed.

namespace rankcast::live {

enum class Pattern : std::uint8_t {
  none,
  shift,      ///< One send and one receive of equal size: a step of a ring, or a swap.
  all_pairs,  ///< A send and a receive for each other rank, and perhaps for the rank itself.
};

Bytes payload_of(const wire::Call& call);
/// Whether this is the node of an Equivalent.
bool stands_for_sends(const Node& node);

/// Of the calls that one rank makes on one communicator in one group.
Pattern pattern_of(std::span<const wire::Call> calls, std::uint32_t ranks, std::uint32_t rank);

/// A message between ranks of a communicator.
struct Delivery {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Bytes bytes;
};

struct Equivalent {
  std::vector<std::uint32_t> ranks;  ///< In the collective's order.
  std::vector<Node> nodes;           ///< One for each of them.
};

/// The deliveries are all those of some ranks that each have this pattern.
Equivalent equivalent_of(Pattern pattern, std::span<const Delivery> deliveries);

/// All the deliveries, if the other ranks mirror the calls of this one, which have this pattern.
std::vector<Delivery> mirrored(Pattern pattern, std::span<const wire::Call> calls,
                               std::uint32_t ranks, std::uint32_t rank);

}  // namespace rankcast::live
