#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/units.h"

namespace rankcast::packet {

/// Finds which of a switch's ports sends next within a window, the lowest of those that tie. It is
/// a tournament, whose updates have no branch to mispredict.
class EarliestPort {
 public:
  /// A window lasts a millisecond at most.
  void reset(std::uint32_t ports, Time start, Time end) {
    leaves_ = std::bit_ceil(ports);
    start_ = start;
    end_ = end;
    keys_.assign(2 * std::size_t{leaves_}, key_of(0, end));
  }

  void set(std::uint32_t port, Time time) {
    std::uint64_t key = key_of(port, std::min(time, end_));
    std::size_t node = leaves_ + port;
    for (; node > 1; node /= 2) {
      keys_[node] = key;
      key = std::min(key, keys_[node ^ 1]);
    }
    keys_[1] = key;
  }

  /// The window's end if no port sends before it.
  [[nodiscard]] Time time() const {
    return start_ + Time(static_cast<std::int64_t>(keys_[1] >> 32));
  }
  [[nodiscard]] std::uint32_t port() const { return static_cast<std::uint32_t>(keys_[1]); }

 private:
  [[nodiscard]] std::uint64_t key_of(std::uint32_t port, Time time) const {
    return static_cast<std::uint64_t>((time - start_).count()) << 32 | port;
  }

  std::vector<std::uint64_t> keys_;
  std::uint32_t leaves_ = 0;
  Time start_;
  Time end_;
};

}  // namespace rankcast::packet
