#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "compat/capture/history.h"

namespace rankcast::recording {

/// What steps are compared by. It is the same for ranks that differ only by a shift.
struct StepDigest {
  std::uint64_t outline = 0;  ///< The order, kinds and groups of its communication.
  std::uint64_t sizes = 0;    ///< The sizes of that, and the shapes of its products.
  double traffic = 0;         ///< The bytes of its other kernels.
};

/// How alike two steps must be to stand for each other.
enum class Likeness : std::uint8_t { outline, usual, exact };

bool agree(const StepDigest& a, const StepDigest& b, Likeness likeness);

/// A peer that is `distance` places further round a group.
struct RelativePeer {
  std::uint32_t group = 0;  ///< A slot.
  std::uint32_t distance = 0;

  friend bool operator==(const RelativePeer&, const RelativePeer&) = default;
};

struct AllToAll {
  std::uint32_t node = 0;
  Splits splits;
};

/// One training step of one rank.
struct CapturedStep {
  Rank rank;
  std::shared_ptr<const Program> program;
  std::vector<ProcessGroup> groups;  ///< By slot, as are the peers.
  std::vector<RelativePeer> peers;
  std::vector<AllToAll> all_to_alls;
  StepDigest digest;
  live::OpId first;  ///< Its operations in the history.
  live::OpId end;
  std::set<std::string> doubts;
};

/// The operations from `first` on.
CapturedStep step_of(const History& history, live::OpId first);

/// The peer, for a member of this group.
Rank peer_in(const ProcessGroup& group, Rank rank, RelativePeer peer);

}  // namespace rankcast::recording
