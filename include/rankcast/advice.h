#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rankcast {

/// A change that was simulated, and that shortens the step.
struct Advice {
  std::string change;   ///< In words.
  std::string command;  ///< Whose flags change: "gen transformer" or "run".
  /// For `gen transformer`, all of its flags. For `run`, those to add or replace.
  std::vector<std::string> flags;
  std::vector<std::string> changed_flags;  ///< Only those that are new or differ.
  double finish_ns = 0;
  std::optional<std::int64_t> memory_bytes;  ///< Of a step that is generated anew.
};

}  // namespace rankcast
