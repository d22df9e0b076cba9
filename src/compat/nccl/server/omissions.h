#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "compat/nccl/server/data/contribution.h"

namespace rankcast::live {

/// The calls that never reach a GPU, and so are missing from the forecast.
class Omissions {
 public:
  /// `report` is "function: reason".
  void note_failure(std::string_view report);
  /// The thread's group holds calls from now on. `first_call` describes the first.
  void open_group(ThreadId thread, std::string first_call);
  void close_group(ThreadId thread, std::int64_t dropped_calls);
  void note_empty_open_group() { has_empty_open_group_ = true; }

  /// A sorted line for each group that holds calls, whether or not its thread has ended.
  [[nodiscard]] std::vector<std::string> open_groups() const;
  void warn(Warnings& warnings) const;

 private:
  struct Failures {
    std::string function;
    std::string first_reason;
    std::int64_t count = 0;
  };

  std::vector<Failures> failures_;  ///< In the order of their first, which often causes the rest.
  std::int64_t dropped_calls_ = 0;
  std::map<ThreadId, std::string> first_calls_;
  bool has_empty_open_group_ = false;
};

}  // namespace rankcast::live
