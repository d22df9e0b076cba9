#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace rankcast::plan {

/// In the order of Step::action.
enum class StepKind : std::uint8_t { nothing, move, signal, wait, barrier, flush, delay };

/// An operand with its expressions evaluated.
struct Address {
  Place place = Place::local;
  Buffer buffer = Buffer::input;
  bool packets = false;
  std::uint32_t channel = 0;
  std::uint32_t peer = 0;  ///< The member itself for a local operand; a set for Place::member_set.
  std::int32_t offset = 0;
};

struct FlatStep {
  const Step* source = nullptr;
  const Pipeline* pipeline = nullptr;  ///< The one around it, if any.
  std::uint32_t pass = 0;              ///< Of that pipeline.
  std::uint32_t lane = 0;              ///< Index into Unrolled::lanes.
  std::uint32_t first_address = 0;
  std::uint32_t end_dependency = 0;
  std::uint32_t source_count = 0;
  std::uint32_t destination_count = 0;
  std::uint32_t amount = 0;  ///< A move's chunks, a wait's count or a barrier's lanes.
  std::uint32_t id = 0;      ///< The semaphore or barrier.
  std::uint32_t peer = 0;    ///< Of a signal or flush; else the member itself.
  Part part;
  StepKind kind = StepKind::nothing;

  template <typename Action>
  [[nodiscard]] const Action& as() const {
    return std::get<Action>(source->action);
  }
};

/// The steps [first, end).
struct FlatLane {
  std::uint32_t member = 0;
  std::uint32_t number = 0;  ///< Among its member's lanes.
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// The unit in which lengths are counted: `ticks` of them make `bytes` bytes.
struct Scale {
  std::int64_t chunk = 1;  ///< A chunk's length.
  std::int64_t ticks = 1;
  std::int64_t bytes = 1;

  [[nodiscard]] std::int64_t length_of(Bytes size) const;
};

/// [begin, end), counted from the start of an operand.
struct Extent {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// What a move handles of operands `length` long: its part, then pass `pass` of `unit` (0 for all).
Extent extent_of(std::int64_t length, Part part, std::int64_t unit, std::int64_t pass);

/// Every step of every member, in order of member and lane. It points into its plan.
struct Unrolled {
  const Plan* plan = nullptr;
  Scale scale;
  std::vector<FlatLane> lanes;
  std::vector<std::uint32_t> first_lane;  ///< By member, with one more at the end.
  std::vector<FlatStep> steps;
  std::vector<Address> addresses;
  std::vector<std::uint32_t> dependencies;  ///< Indices into `steps`.

  [[nodiscard]] std::span<const Address> sources(const FlatStep& step) const {
    return {addresses.data() + step.first_address, step.source_count};
  }
  [[nodiscard]] std::span<const Address> destinations(const FlatStep& step) const {
    return {addresses.data() + step.first_address + step.source_count, step.destination_count};
  }
  [[nodiscard]] std::span<const Address> operands(const FlatStep& step) const {
    return {addresses.data() + step.first_address, step.source_count + step.destination_count};
  }
  [[nodiscard]] std::span<const std::uint32_t> awaited(std::uint32_t step) const {
    const std::uint32_t first = step == 0 ? 0 : steps[step - 1].end_dependency;
    return {dependencies.data() + first, steps[step].end_dependency - first};
  }
  [[nodiscard]] std::uint32_t member_of(const FlatStep& step) const {
    return lanes[step.lane].member;
  }
  /// The members whose memory an operand names. None for a connection.
  [[nodiscard]] std::span<const std::uint32_t> holders(const Address& address) const {
    if (address.place == Place::member_set) {
      return plan->member_sets[address.peer];
    }
    return {&address.peer, address.place == Place::connection ? 0U : 1U};
  }
  [[nodiscard]] Extent extent(const FlatStep& step) const;
  /// Where a pipeline's window lies in a fixed scratch buffer, relative to extent(); at most 0.
  [[nodiscard]] std::int64_t wrap_shift(const FlatStep& step, const Address& address) const;
  /// Whether the destination, on `holder`, is the very place that the step copies from, as when a
  /// member multicasts to a set that it is in. Such a write changes nothing.
  [[nodiscard]] bool rewrites_source(const FlatStep& step, const Address& destination,
                                     std::uint32_t holder) const;
  /// The port through which a proxy carries out this move or signal, as an address.
  [[nodiscard]] std::optional<Address> port_of(const FlatStep& step) const;

  /// As MSCCL XML names it where it can: "rrc", "put", "wait".
  [[nodiscard]] std::string_view type_of(const FlatStep& step) const;
  /// "gpu 0 tb 1 step 2 (rrc)".
  [[nodiscard]] std::string describe(std::uint32_t step) const;
};

/// `scale` sets the passes of pipelines; by default each has one. Throws wrong_input, with no
/// place, for a step that names a peer, semaphore or step that does not exist.
Unrolled unroll(const Plan& plan, Scale scale = {});

/// "i", "o" or "s".
char letter_of(Buffer buffer);

}  // namespace rankcast::plan
