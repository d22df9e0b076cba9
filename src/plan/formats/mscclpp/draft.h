#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/formats/mscclpp/operation.h"
#include "plan/unroll.h"

namespace rankcast::mscclpp {

/// The channel at `position` among those of its type between this GPU and `peer`.
struct ChannelRef {
  ChannelType type = ChannelType::memory;
  std::uint32_t peer = 0;
  std::uint32_t position = 0;

  friend auto operator<=>(const ChannelRef&, const ChannelRef&) = default;
};

struct DraftOperand {
  plan::Address at;
  std::uint32_t chunks = 0;
};

/// An operation that is to be written, before its ids are numbered.
struct DraftOp {
  std::string_view name;
  std::vector<DraftOperand> sources;
  std::vector<DraftOperand> destinations;
  std::vector<ChannelRef> channels;
  std::vector<std::uint32_t> semaphores;
  std::optional<plan::Barrier> barrier;
  plan::Part part;
  bool fused = false;
  const plan::Pipeline* pipeline = nullptr;  ///< The one around it.
  std::optional<std::uint32_t> origin;
};

struct DraftGpu {
  std::uint32_t scratch_chunks = 0;
  std::vector<std::int64_t> semaphores;
  std::vector<std::vector<DraftOp>> blocks;
  /// By type and peer: for each channel, the number that picks its route.
  std::map<std::pair<ChannelType, std::uint32_t>, std::vector<std::uint32_t>> channels;
};

inline constexpr std::size_t most_ops_in_block = 64;

/// Operations of this name that cover the channels, in order.
std::vector<DraftOp> ops_on_channels(std::string_view name,
                                     const std::vector<ChannelRef>& channels);

/// A message becomes a put into scratch of its own and a signal, through a port, since only ports
/// reach other nodes. A block that could touch a peer's memory before the peer has begun the call
/// first waits for it, unless it sends packets and scratch alternates. Refuses a step that no
/// operation stands for.
std::vector<DraftGpu> draft_gpus(const plan::Plan& plan, bool alternates_scratch);

}  // namespace rankcast::mscclpp
