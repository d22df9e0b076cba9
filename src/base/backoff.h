#pragma once

#include <algorithm>
#include <cstdint>

namespace rankcast {

/// Thins out attempts at a shortcut while they fail.
class Backoff {
 public:
  /// At most 2^most_doublings - 1 chances are passed over in a row.
  explicit Backoff(std::uint32_t most_doublings) : most_doublings_(most_doublings) {}

  /// Whether to take this chance.
  bool is_due() {
    const bool due = chances_to_pass_ == 0;
    chances_to_pass_ -= due ? 0 : 1;
    return due;
  }

  void note(bool succeeded) {
    chances_to_pass_ = succeeded ? 0 : (1U << doublings_) - 1;
    doublings_ = succeeded ? 0 : std::min(doublings_ + 1, most_doublings_);
  }

 private:
  std::uint32_t most_doublings_;
  std::uint32_t doublings_ = 0;
  std::uint32_t chances_to_pass_ = 0;
};

}  // namespace rankcast
