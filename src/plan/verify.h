#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/plan.h"

namespace rankcast::plan {

enum class FaultKind : std::uint8_t {
  structure,      ///< A step names something that does not exist, or cannot be run.
  range,          ///< An operand lies outside its buffer.
  unmatched,      ///< A connection has more sends than receives, or fewer.
  count,          ///< A send and its receive differ in size.
  deadlock,       ///< It hangs however much its connections hold.
  fifo_deadlock,  ///< It hangs at every size, because connections fill up.
  race,           ///< Two steps touch one chunk in no fixed order, and one of them writes.
  postcondition,  ///< An output chunk is wrong.
};

std::string_view name_of(FaultKind kind);

struct Fault {
  FaultKind kind = FaultKind::structure;
  std::string text;  ///< Names the GPU, thread block and step.
};

/// A hang that needs large messages.
struct SizeHang {
  Bytes above;  ///< The largest whole buffer that does not hang, whatever the plan's size window.
  std::string cycle;
};

/// A fault that appears only once pipelines wrap around a fixed scratch buffer.
struct WrapFault {
  Bytes above;  ///< The largest whole buffer that does not wrap.
  Fault fault;
};

struct Verdict {
  std::vector<Fault> faults;  ///< The first few of each kind.
  /// What goes wrong only when calls follow each other. It is looked for in plans that need
  /// fences, whose runtime keeps scratch and semaphores from call to call.
  std::vector<Fault> later_calls;
  std::optional<SizeHang> hang;
  std::optional<WrapFault> wrap;
  /// What the proof leaves open.
  std::vector<std::string> warnings;
  std::uint64_t steps = 0;           ///< With loops unrolled.
  std::uint64_t searched_steps = 0;  ///< The work of the race check beyond one pass.

  [[nodiscard]] bool correct() const { return faults.empty(); }
  [[nodiscard]] bool has(FaultKind kind) const;
  /// One line for each fault: "kind: text". Empty if there is none.
  [[nodiscard]] std::string describe() const;
};

/// Proves, for every schedule and each placement that the plan claims, that it ends, has no race
/// and meets its collective's postcondition. Refuses a plan that is too large to unroll.
Verdict verify(const Plan& plan);

/// Sets the collective and root to the first whose postcondition the plan meets, trying only the
/// roots if `collective` is given. Returns false, and changes nothing, if there is none.
bool infer_collective(Plan& plan, std::optional<Collective> collective = {});

}  // namespace rankcast::plan
