#pragma once

#include <string>
#include <vector>

#include "rankcast/error.h"

namespace rankcast {

/// Throws an Error of the kind unusable_input.
[[noreturn]] void refuse(const std::string& place, const std::string& problem,
                         const std::string& remedy);
/// Throws an Error of the kind wrong_input.
[[noreturn]] void report_wrong(const std::string& place, const std::string& problem,
                               const std::string& remedy);

/// What the user should know about a result. A repeated message is kept once.
class Warnings {
 public:
  void add(std::string message);
  [[nodiscard]] const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
};

}  // namespace rankcast
