#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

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
                           (remedy.empty() ? "" : std::string(before_remedy) + remedy)),
        kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }

  // The two parts of what(). They live as long as the error.
  [[nodiscard]] std::string_view cause() const {
    const std::string_view text = what();
    return text.substr(0, text.rfind(before_remedy));
  }
  /// Empty if there is none.
  [[nodiscard]] std::string_view remedy() const {
    const std::string_view rest = std::string_view(what()).substr(cause().size());
    return rest.empty() ? rest : rest.substr(before_remedy.size());
  }

 private:
  static constexpr std::string_view before_remedy = "\n  fix: ";

  ErrorKind kind_;
};

}  // namespace rankcast
