#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "plan/plan.h"

namespace rankcast::plan {

/// One member's buffers, which may overlap as in an in-place call. A buffer that the collective
/// does not use on this member, such as the output of a reduce off the root, may be null.
struct HostBuffers {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
};

struct Execution {
  std::size_t element_bytes = 1;
  /// Elements in the whole buffer. Where the collective has shards, a multiple of the members;
  /// the plan's chunks need not divide it.
  std::size_t elements = 0;
  /// sum[i] = sum[i] (+) term[i], for `elements` elements. Padding is zero bytes.
  std::function<void(std::byte* sum, const std::byte* term, std::size_t elements)> reduce;
  /// Runs ready steps in a random order. Without a seed the order is fixed.
  std::optional<std::uint64_t> seed;
  /// The placement to run, for a plan that has both. Either serves any buffers.
  bool prefer_in_place = false;
};

/// Runs the plan on real data; `buffers` is by member. Throws an Error if the plan hangs or cannot
/// be run. Connections hold any number of messages here.
void execute(const Plan& plan, std::span<const HostBuffers> buffers, const Execution& execution);

}  // namespace rankcast::plan
