#pragma once

#include <cstddef>
#include <cstdint>

#include "base/random.h"
#include "plan/schedule.h"

namespace rankcast::plan {

/// Two members and a channel.
struct ConnectionKey {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t channel = 0;
  PathKind kind = PathKind::unicast;

  friend auto operator<=>(const ConnectionKey&, const ConnectionKey&) = default;
};

struct EndsHash {
  std::size_t operator()(const ConnectionKey& ends) const {
    const std::uint64_t rest = std::uint64_t{ends.channel} << 2 | static_cast<int>(ends.kind);
    return mix_bits((std::uint64_t{ends.from} << 32 | ends.to) + rest * 0x9e37'79b9'7f4a'7c15);
  }
};

}  // namespace rankcast::plan
