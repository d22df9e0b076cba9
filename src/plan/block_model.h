#pragma once

#include <cstdint>

#include "base/units.h"
#include "cluster/library_model.h"
#include "plan/plan.h"

// What thread blocks, slices, slots and the proxy make a move cost. docs/model.md has the rules.

namespace rankcast::plan {

/// Typical routes among a plan's members, from which a slot's round trip follows.
struct TypicalRoutes {
  Time node_latency;
  Time network_latency;
  Rate nic_bandwidth = Rate::max();

  friend auto operator<=>(const TypicalRoutes&, const TypicalRoutes&) = default;
};

/// How a plan's blocks are run.
struct BlockSetup {
  Protocol protocol = Protocol::simple;
  Messaging messaging;
  std::uint32_t instances = 1;
  bool has_connections = true;
  bool uses_switch = false;
  std::int64_t tiles = 1;  ///< How often each lane runs its steps.
  bool is_feed_forward =
      false;  ///< As in structure.h. It may be left false where it has no effect.
};

/// What one move takes of its block.
struct BlockWork {
  Time on_bytes;
  Time fixed;

  [[nodiscard]] Time total() const { return on_bytes + fixed; }
};

/// How a transfer goes, apart from its links.
struct Pace {
  Time stall;     ///< Before it, while the block leaves its link idle.
  Time least;     ///< Until its last byte has left.
  Time by_slots;  ///< What the slots and the proxy alone would allow.
  Time extra_latency;
};

/// The most that one block sends as one message.
Bytes message_limit(const LibraryModel& library, Protocol protocol, const Messaging& messaging);
/// The bytes that a protocol puts on a link.
Bytes wire_bytes(Protocol protocol, Bytes payload);
/// Whether BlockSetup::is_feed_forward has an effect, with chunks of this size.
bool depends_on_feed_forward(const BlockSetup& setup, Bytes chunk);
/// The rate at which these bytes take that long.
Rate rate_for(Bytes bytes, Time time);

/// Byte counts are those of a lane, which its instances share equally.
class BlockModel {
 public:
  BlockModel(const LibraryModel& library, const TypicalRoutes& routes, const BlockSetup& setup);

  [[nodiscard]] const LibraryModel& library() const { return library_; }
  /// What a call pays once. `moved` is what passes through each GPU.
  [[nodiscard]] Time startup(Time launch, Bytes moved) const;
  /// The equal parts in which a message reaches its receiver.
  [[nodiscard]] std::int64_t pieces(Bytes bytes) const;

  /// `joins_sum`: the move adds to the sum of the move before it, in the same pass over memory.
  [[nodiscard]] BlockWork work(const Move& move, Bytes bytes, bool joins_sum) const;
  /// Of a move that only sends.
  [[nodiscard]] BlockWork send_work(Bytes bytes) const;
  /// The part of a receive from another node that is done while the NIC serves other blocks.
  [[nodiscard]] Time hidden_part(Time receive, Bytes bytes) const;
  /// `proxy_users` is 0 inside a node, or else the blocks that share the sender's proxy.
  [[nodiscard]] Pace message(Bytes bytes, BlockWork work, std::int64_t proxy_users) const;
  [[nodiscard]] Time load_time(Bytes bytes) const;
  /// The share of a link that a sum or copy in the switch reaches.
  [[nodiscard]] double switch_efficiency() const {
    return library_.switch_efficiency * (setup_.has_connections ? library_.mixed_efficiency : 1);
  }

 private:
  [[nodiscard]] bool streams() const { return setup_.messaging.slice_bytes > Bytes(); }
  [[nodiscard]] Bytes of_block(Bytes bytes) const;
  [[nodiscard]] std::int64_t least_slices() const;
  [[nodiscard]] std::int64_t slices(Bytes block_bytes) const;
  [[nodiscard]] double slots(bool leaves_node) const;
  [[nodiscard]] Time hidden_behind_nic(Time time, Bytes bytes, std::int64_t blocks,
                                       std::int64_t tiles) const;
  [[nodiscard]] Time proxy_time(Bytes slice) const;
  [[nodiscard]] BlockWork one_sided_work(const Move& move, Bytes block_bytes) const;
  [[nodiscard]] Pace as_stream(Pace pace, Bytes block_bytes, std::int64_t proxy_users) const;

  const LibraryModel& library_;
  TypicalRoutes routes_;
  BlockSetup setup_;
  const ProtocolCosts& costs_;
};

const ProtocolCosts& costs_of(const LibraryModel& library, Protocol protocol);

}  // namespace rankcast::plan
