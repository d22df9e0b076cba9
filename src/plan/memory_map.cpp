#include "plan/memory_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rankcast::plan {

MemoryMap::MemoryMap(const Unrolled& flat, const Layout& layout)
    : flat_(flat), layout_(layout), starts_(flat.plan->members + 1) {
  Int128 next = 0;
  const auto clamped = [&] { return static_cast<std::int64_t>(std::min<Int128>(next, 1LL << 62)); };
  for (std::uint32_t member = 0; member < flat.plan->members; ++member) {
    for (const Buffer buffer : {Buffer::input, Buffer::output, Buffer::scratch}) {
      starts_[member][static_cast<int>(buffer)] = clamped();
      if (layout.storage(member, {buffer}).buffer == buffer) {
        next += Int128{chunks_in(member, buffer)} * flat.scale.chunk;
      }
    }
  }
  starts_.back().fill(clamped());
}

std::int64_t MemoryMap::chunks_in(std::uint32_t member, Buffer buffer) const {
  if (buffer == Buffer::scratch) {
    return flat_.plan->role(member).scratch_chunks;
  }
  return buffer == Buffer::input ? layout_.input_chunks() : layout_.output_chunks();
}

std::string MemoryMap::describe(std::int64_t position) const {
  const auto start = [](const std::array<std::int64_t, 3>& starts) { return starts[0]; };
  const auto owner = std::ranges::upper_bound(starts_, position, {}, start) - 1;
  const auto buffer = std::ranges::upper_bound(*owner, position) - 1;
  return fmt::format("gpu {} {}[{}]", owner - starts_.begin(),
                     letter_of(static_cast<Buffer>(buffer - owner->begin())),
                     (position - *buffer) / flat_.scale.chunk);
}

std::vector<std::string> MemoryMap::operands_out_of_range(std::size_t most) const {
  std::vector<std::string> found;
  for (std::uint32_t index = 0; index < flat_.steps.size() && found.size() < most; ++index) {
    const FlatStep& step = flat_.steps[index];
    for (const Address& address : flat_.operands(step)) {
      const std::int64_t end = std::int64_t{address.offset} + step.amount;
      for (const std::uint32_t holder : flat_.holders(address)) {
        const std::int64_t size = chunks_in(holder, address.buffer);
        if (step.amount > 0 && step.pass == 0 && (address.offset < 0 || end > size)) {
          found.push_back(fmt::format("{}: gpu {} {}[{}:{}] is outside a buffer of {}",
                                      flat_.describe(index), holder, letter_of(address.buffer),
                                      address.offset, end, counted(size, "chunk")));
          break;
        }
      }
    }
  }
  return found;
}

}  // namespace rankcast::plan
