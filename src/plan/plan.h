#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/collective.h"
#include "base/units.h"
#include "plan/expr.h"

namespace rankcast::plan {

enum class Buffer : std::uint8_t { input, output, scratch };
enum class Protocol : std::uint8_t { simple, ll, ll128 };

enum class Place : std::uint8_t {
  local,
  /// Two-sided: the next message from `peer`, or a message to it. A connection is the one-way
  /// queue (sender, receiver, channel); one lane sends on it and one receives.
  connection,
  /// One-sided: the buffer of `peer`, loaded or stored by this lane.
  peer,
  /// One-sided destination, written by a proxy while the lane goes on. Requests on one
  /// (peer, channel) keep their order.
  port,
  /// Through a switch: a source is the sum over the member set `peer`; a destination is all of it.
  member_set,
};

struct Operand {
  Place place = Place::local;
  Buffer buffer = Buffer::input;
  /// The data carries flags: it takes twice the bytes, and a read waits for its write.
  bool packets = false;
  std::uint32_t channel = 0;
  Expr offset;  ///< In chunks. Connections have neither buffer nor offset.
  Expr peer;
};

/// Part `index` of `count` near-equal parts of each operand's whole range.
struct Part {
  std::uint16_t index = 0;
  std::uint16_t count = 1;
};

/// Adds up the sources and writes the sum to every destination. With one source it is a copy.
struct Move {
  std::vector<Operand> sources;
  std::vector<Operand> destinations;
  Expr chunks = 1;
  Part part;
  /// The lane goes on as soon as its messages are handed to the network.
  bool detached = false;
  /// The lane is held until its messages have arrived, and not only until they have left.
  bool until_arrival = false;
  /// Used in place of chunks x chunk size, by plans that were written for one size.
  std::optional<Bytes> fixed_bytes;
};

/// Adds 1 to a semaphore of `peer`, or of this member. A remote signal takes the route's latency.
struct Signal {
  Expr semaphore;
  std::optional<Expr> peer;
  std::optional<std::uint32_t> port_channel;  ///< Queued behind that port's earlier requests.
  bool orders_memory = true;                  ///< Whether the waiter sees earlier writes.
};

/// Waits for `count` units of one of this member's semaphores, and takes them. Lanes that compete
/// are served in the order in which they began to wait, then by lane number.
struct Wait {
  Expr semaphore;
  Expr count = 1;
  bool orders_memory = true;
};

/// Waits until `lanes` lanes of this member have reached barrier `id`. It can be reused.
struct Barrier {
  std::uint32_t id = 0;
  std::uint32_t lanes = 1;
};

/// Waits until a port has read the sources of its outstanding requests.
struct Flush {
  Expr peer;
  std::uint32_t channel = 0;
};

struct Delay {
  Time duration;
};

struct Step;

struct Loop {
  Expr count;
  std::vector<Step> body;
  /// Its passes are tiles that go one way through the lanes: no pass waits, through other lanes,
  /// for an earlier pass of its own lane. All loops that it meets are such, and equally long.
  bool is_feed_forward = false;
};

/// Runs its body once for each `unit` bytes of `chunks` chunks, on that window of every operand.
/// The body holds no loop, pipeline or dependency.
struct Pipeline {
  Bytes unit;
  std::uint32_t chunks = 1;
  std::vector<Step> body;
};

/// A step of another lane of the same member, counted with loops unrolled. A pipeline is one step.
struct Dependency {
  Expr lane;
  Expr step;
};

struct Step {
  /// std::monostate does nothing but wait for `after`.
  std::variant<std::monostate, Move, Signal, Wait, Barrier, Flush, Delay, Loop, Pipeline> action;
  std::vector<Dependency> after;
  /// Its number in its file, where that differs from its position in the lane.
  std::optional<std::uint32_t> origin;
};

/// A thread block: steps that run one after another.
struct Lane {
  std::vector<Step> steps;
};

/// What one or many members run.
struct Role {
  std::vector<Lane> lanes;
  std::uint32_t scratch_chunks = 0;
  std::vector<std::int64_t> semaphores;  ///< Initial values.
};

/// How connections carry chunks. A chunk larger than `message_bytes` is cut into tiles, and each
/// lane runs its whole step list once for each tile.
struct Messaging {
  Bytes message_bytes = Bytes::max();
  std::uint32_t depth = 0;  ///< The messages that a connection holds; 0 for no limit.
  /// Whole buffers above this size, at which the plan would hang, are timed with no limit on depth.
  Bytes depth_up_to = Bytes::max();
  /// If not zero, messages stream in slices of this size, and a block's warps send and receive side
  /// by side, as in the library's send and receive.
  Bytes slice_bytes;
  std::uint32_t sharers = 1;  ///< The streams among which a block divides its warps.

  friend auto operator<=>(const Messaging&, const Messaging&) = default;
};

/// A collective algorithm for a number of members, independent of message size and of cluster.
struct Plan {
  std::string name;
  std::string source;  ///< Its file; empty for a plan that was built in memory.
  Collective collective = Collective::custom;
  std::uint32_t members = 0;
  std::uint32_t root = 0;
  std::uint32_t chunks = 1;  ///< In the whole buffer: the larger of input and output.
  bool in_place = false;
  bool out_of_place = true;
  Protocol protocol = Protocol::simple;
  Messaging messaging;
  Bytes least_bytes;  ///< The size window, on the whole buffer. Both ends are included.
  Bytes most_bytes = Bytes::max();
  /// False if its file gives messages but no buffers, so that only its control flow can be checked.
  bool has_addresses = true;
  /// Signals, waits and port requests come from a few threads of a lane. Only an empty step or a
  /// barrier orders them against the lane's other moves.
  bool needs_fences = false;
  /// Scratch has this fixed size, and a pipeline's window wraps within each chunk's share of it.
  std::optional<Bytes> scratch_bytes;
  bool alternates_scratch = false;  ///< Calls take the two halves of scratch in turn.
  /// Each lane stands for this many thread blocks, which take equal shares of every chunk.
  std::uint32_t instances = 1;
  /// The thread blocks on a GPU, where lanes share them; 0 for one for each instance of each lane.
  std::uint32_t blocks = 0;

  std::vector<Role> roles;
  std::vector<std::uint32_t> role_of;  ///< By member; empty if all run roles[0].
  std::vector<std::vector<std::uint32_t>> member_sets;

  [[nodiscard]] const Role& role(std::uint32_t member) const {
    return roles[role_of.empty() ? 0 : role_of[member]];
  }
};

}  // namespace rankcast::plan
