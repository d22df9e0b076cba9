#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "engine/contract/swept_run.h"
#include "engine/sweep/program_order.h"

namespace rankcast::engine {

/// Where a step finds a time: in the cell's table of kept times, or in its own segment's frame.
struct Operand {
  std::uint32_t row : 31 = 0;
  bool is_kept : 1 = false;
  std::uint32_t call = replayed_call;  ///< For the end of a barrier beside a step.
};

/// The kept row that holds each rank's start.
inline constexpr std::uint32_t start_row = 0;

/// A node, as the sweep times it.
struct SweepStep {
  enum class Kind : std::uint8_t {
    compute,  ///< On the GPU. Its `others` are the start and end of each barrier beside it.
    delay,    ///< Anything else with a fixed time.
    barrier,  ///< A collective of the cell's own group. Its `others` are the barrier before it.
    receive,
    // These depend on what happens outside the cell, so each has an event, which decides its end.
    send,
    collective,
    overlapped,  ///< GPU compute that a collective may slow down. Its event is its nominal end.
  };

  [[nodiscard]] bool has_event() const { return kind >= Kind::send; }

  Time cost;  ///< no_time for a simulated send or collective.
  std::uint64_t id = 0;
  // In SweepPlan::operands: the ends of its parents, at least one, and then the others.
  std::uint32_t first_parent = 0;
  std::uint32_t first_other = 0;
  std::uint32_t end_other = 0;
  // Rows of the table, for times that are needed outside its segment.
  std::uint32_t kept_start = none;
  std::uint32_t kept_end = none;
  /// The time of its event. For a receive, when its message left; the next row has its arrival.
  std::uint32_t kept_event = none;
  std::uint32_t call = replayed_call;  ///< Of a barrier, or a send's place in SweepPlan::sends.
  std::uint32_t node = 0;
  std::uint32_t segment = 0;
  std::uint32_t gate = none;  ///< What its end opens, or for a receive its message's arrival.
  Kind kind = Kind::delay;
  /// Some traffic waits for it, and not for a barrier after it, so each rank must learn its end on
  /// time. Any other end can wait for those of the cell's other ranks, as that barrier does.
  bool is_urgent = false;
};

/// Steps that wait for the same things from outside the cell, and so can be timed in one go. A
/// segment with no steps is a *gate*, which stands for one such thing.
struct Segment {
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
  std::uint32_t sources = 0;
  /// Of its sources that are done, among the counters of its sort. None if one is all it needs.
  std::uint32_t counter = none;
  /// It is swept when all ranks have its sources. Any other is swept for each rank that has them.
  bool is_cell_wide = false;
};

/// The gate that a rank's start opens.
inline constexpr std::uint32_t start_gate = 0;

/// A program cut into segments, for cells of one sort.
struct SweepPlan {
  struct Source {
    const CompiledProgram& program;
    std::span<const Time> costs;
    std::uint32_t cell_slot = none;          ///< Where it has the cell's own group.
    std::span<const std::uint32_t> call_at;  ///< Of that group.
    std::uint64_t rival_slots = 0;           ///< Likewise.
    bool overlap_slows = false;
  };
  /// The sends of one size to one peer slot.
  struct Payload {
    std::uint32_t slot = 0;
    Bytes bytes;
    bool is_replayed = false;
    friend auto operator<=>(const Payload&, const Payload&) = default;
  };
  struct Send {
    std::uint32_t node = 0;
    std::uint32_t payload = 0;
  };
  /// The kept rows of a collective that has an event, or runs beside an overlapped step.
  struct CollectiveRows {
    std::uint32_t step = 0;
    std::uint32_t start = none;
    std::uint32_t end = none;
  };
  /// Peer slot, whether it sends, tag and number.
  using MessageKey = std::tuple<std::uint32_t, bool, std::int64_t, std::uint32_t>;

  /// Empty if the program's order depends on times, or if it queues for remote memory.
  static std::optional<SweepPlan> of(const Source& source);

  [[nodiscard]] const SweepStep& step_of(std::uint32_t node) const {
    return steps[step_of_node[node]];
  }

  const CompiledProgram* program = nullptr;
  ProgramOrder order;
  /// The first collectives of the cell's group, which nothing can meet. Any others have events.
  std::span<const std::uint32_t> barriers;
  Lists<CollectiveRange> concurrent;  ///< By node.
  std::vector<SweepStep> steps;       ///< Segment by segment.
  std::vector<std::uint32_t> step_of_node;
  std::vector<Operand> operands;
  std::uint32_t kept_rows = start_row + 1;
  std::vector<std::uint32_t> last_steps;  ///< Those that no node waits for. Their ends are kept.
  SweptRows rows;                         ///< A row for each step.

  std::vector<Segment> segments;  ///< Each comes after its sources.
  // By segment.
  Lists<std::uint32_t> successors;
  Lists<std::uint32_t> steps_with_events;
  Lists<std::uint32_t> inputs;   ///< The kept rows that it reads,
  Lists<std::uint32_t> outputs;  ///< and writes.
  std::uint32_t cell_counters = 0;
  std::uint32_t rank_counters = 0;

  std::vector<Payload> payloads;
  std::vector<Send> sends;
  std::vector<std::pair<MessageKey, std::uint32_t>> messages;  ///< Sorted, each with its node.
  std::vector<std::vector<CollectiveRows>> collectives;        ///< By group slot and number.
};

}  // namespace rankcast::engine
