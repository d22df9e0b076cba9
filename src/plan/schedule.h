#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/units.h"

namespace rankcast::plan {

inline constexpr std::uint32_t no_counter = 0xffff'ffff;
inline constexpr std::uint32_t no_step = 0xffff'ffff;
inline constexpr std::uint32_t max_loop_depth = 3;

enum class OpKind : std::uint8_t {
  /// Holds the lane for `amount` picoseconds.
  delay,
  /// Moves `amount` bytes over the path `target`. Adds 1 to `sent_counter` when the last byte has
  /// left, and 1 to `counter` when it has arrived. With `blocks`, holds the lane until it has left.
  transfer,
  /// Adds `amount` to `counter`, at once.
  signal,
  /// Waits until `counter` holds `amount`, and takes it.
  acquire,
  /// Ends a loop whose body starts at the op `target` and runs `amount` times, at least once.
  /// `depth` is the number of loops around this one.
  repeat,
};

struct Op {
  OpKind kind = OpKind::delay;
  bool blocks = false;
  std::uint8_t depth = 0;
  std::uint32_t counter = no_counter;
  std::uint32_t sent_counter = no_counter;
  std::uint32_t target = 0;
  std::int64_t amount = 0;
};

enum class PathKind : std::uint8_t {
  unicast,
  multicast,      ///< From the member `from` to the member set `to`, copied in a switch.
  switch_reduce,  ///< From the member set `from` to the member `to`, added up in a switch.
};

struct Path {
  PathKind kind = PathKind::unicast;
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t channel = 0;  ///< Picks among equal-cost routes.
  Time extra_latency;         ///< Added to the route's.
  /// The last byte leaves no earlier than bytes / rate_limit after the start.
  Rate rate_limit = Rate::max();
};

/// The ops [first_op, end_op), run in order by one member.
struct LaneOps {
  std::uint32_t member = 0;
  std::uint32_t first_op = 0;
  std::uint32_t end_op = 0;
};

class Outline;

/// A plan at one message size, with only what takes time left in it. This is what engines run.
/// A member's lanes start together, and the member is done when they all are.
struct Schedule {
  std::string algorithm;
  std::uint32_t members = 0;
  std::vector<LaneOps> lanes;  ///< In ascending order of member.
  std::vector<Op> ops;
  std::vector<Path> paths;
  std::vector<std::int64_t> counters;  ///< Initial values.
  std::vector<std::vector<std::uint32_t>> member_sets;
  /// For timelines, by op: the step of its lane that it came from, or no_step. May be empty.
  std::vector<std::uint32_t> step_of_op;
  std::uint32_t blocks = 0;  ///< The thread blocks that it takes from each GPU's compute.
  // Of the lanes that need the most: the time for their bytes at their blocks' rate, and the time
  // in which their connections' slots and the proxy pass those bytes.
  Time block_time;
  Time slot_time;
  /// If set, it has no lanes of its own: see plan/outline.h.
  std::shared_ptr<const Outline> outline;
};

}  // namespace rankcast::plan
