#pragma once

#include <stdexcept>
#include <string>

namespace rankcast {

/// The values are the program's exit codes.
enum class ErrorKind {
  wrong_input = 1,    ///< Read, and wrong: a deadlock, a mismatch between ranks, an incorrect plan.
  unusable_input = 2  ///< A flag or file that cannot be used.
};

/// The one exception that bad input raises. what() reads "place: problem\n  fix: remedy".
class __attribute__((visibility("default"))) Error : public std::runtime_error {
 public:
  /// `place` is a flag, or a file with a line, byte or node in it. `problem` quotes the value.
  Error(ErrorKind kind, const std::string& place, const std::string& problem,
        const std::string& remedy)
      : std::runtime_error((place.empty() ? "" : place + ": ") + problem +
                           (remedy.empty() ? "" : "\n  fix: " + remedy)),
        kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace rankcast
