#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compat/nccl/protocol/socket.h"

namespace rankcast::live {

/// Changes to the environment. An empty value removes its variable.
using Environment = std::map<std::string, std::string>;

/// Adds `entry` to the front of a variable that is a list, such as PATH.
void put_first(Environment& environment, const char* variable, const std::string& entry);

/// Holds back the signals that would end this process, and those that tell of a child's end.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  /// Readable when take() has something to do.
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  /// Those that have come for this process alone: the terminal sends its own to the children too.
  std::vector<int> take();
  [[nodiscard]] bool interrupted() const { return interrupted_; }
  [[nodiscard]] const sigset_t& old_mask() const { return old_mask_; }

 private:
  sigset_t old_mask_{};
  wire::Descriptor descriptor_;
  bool interrupted_ = false;
};

struct Invocation {
  std::vector<std::string> command;
  Environment environment;
  int output = STDOUT_FILENO;  ///< Where its standard output goes.
  int errors = STDERR_FILENO;
};

/// The user's program.
class Child {
 public:
  Child(const Invocation& invocation, const Signals& signals);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Stops the program and its descendants, if it still runs.
  ~Child();

  /// Sends it these signals, and looks whether it has ended.
  void check(const std::vector<int>& signals = {});
  /// As a shell gives it: 128 + n after signal n. Empty while it runs.
  [[nodiscard]] std::optional<int> status() const { return status_; }

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace rankcast::live
