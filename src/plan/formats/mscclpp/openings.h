#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "plan/formats/mscclpp/draft.h"

namespace rankcast::mscclpp {

/// A block that must know that `peer` has begun the call, and so has ended the one before.
struct Opening {
  std::uint32_t member = 0;
  std::uint32_t block = 0;
  std::uint32_t peer = 0;
  ChannelType type = ChannelType::memory;

  friend auto operator<=>(const Opening&, const Opening&) = default;
};

/// For each, the peer starts with a signal and the block with a wait. They use a channel that the
/// block already has if no other block could take that signal, and otherwise a new one.
void add_openings(const std::set<Opening>& openings, std::vector<DraftGpu>& gpus);

}  // namespace rankcast::mscclpp
