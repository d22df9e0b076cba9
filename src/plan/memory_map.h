#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/layout.h"
#include "plan/unroll.h"

namespace rankcast::plan {

/// Lays all members' buffers end to end, in the units of the unrolled plan's scale.
class MemoryMap {
 public:
  MemoryMap(const Unrolled& flat, const Layout& layout);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::int64_t size() const { return starts_.back()[0]; }
  [[nodiscard]] std::int64_t position(std::uint32_t member, Location at) const {
    at = layout_.storage(member, at);
    return starts_[member][static_cast<int>(at.buffer)] + at.offset * flat_.scale.chunk;
  }
  /// Where the extent of `step` begins in the operand, on one of the operand's holders.
  [[nodiscard]] std::int64_t position(const FlatStep& step, Extent extent, const Address& address,
                                      std::uint32_t holder) const {
    return position(holder, {address.buffer, address.offset}) + extent.begin +
           (step.pipeline != nullptr ? flat_.wrap_shift(step, address) : 0);
  }
  /// "gpu 1 o[3]".
  [[nodiscard]] std::string describe(std::int64_t position) const;
  /// A message for each of the first `most` operands that lie outside their buffers.
  [[nodiscard]] std::vector<std::string> operands_out_of_range(std::size_t most) const;

 private:
  [[nodiscard]] std::int64_t chunks_in(std::uint32_t member, Buffer buffer) const;

  const Unrolled& flat_;
  Layout layout_;
  std::vector<std::array<std::int64_t, 3>> starts_;  ///< By member and buffer; one more at the end.
};

}  // namespace rankcast::plan
