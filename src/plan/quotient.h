#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace rankcast::plan {

/// A group's members and their ordered pairs, sorted into classes that symmetries map onto each
/// other. One of each class stands for it.
struct Quotient {
  using Ends = std::pair<std::uint32_t, std::uint32_t>;  ///< From one member to another.
  struct Pair {
    Ends ends;     ///< The first stands for its class of members.
    Ends reverse;  ///< The pair that stands for the way back.
    std::int64_t size = 1;
  };

  /// Null unless these ends stand for their class.
  [[nodiscard]] const Pair* find(Ends ends) const {
    const auto found = std::ranges::lower_bound(pairs, ends, {}, &Pair::ends);
    return found != pairs.end() && found->ends == ends ? &*found : nullptr;
  }
  /// Either these ends or their way back must stand for a class.
  [[nodiscard]] Ends standing_for(Ends ends) const {
    return find(ends) != nullptr ? ends : find({ends.second, ends.first})->reverse;
  }

  std::vector<std::uint32_t> members;  ///< By class.
  std::vector<std::uint32_t> class_of_member;
  std::vector<Pair> pairs;  ///< In ascending order of ends.
};

}  // namespace rankcast::plan
