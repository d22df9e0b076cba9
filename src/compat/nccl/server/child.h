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

/// The user's program. While it runs, the signals that would end this process go to it instead.
class Child {
 public:
  Child(const std::vector<std::string>& command, const Environment& changes, bool output_to_stderr);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Stops the program and its descendants, if it still runs.
  ~Child();

  /// Readable when check() has something to do.
  [[nodiscard]] int signals() const { return signals_.get(); }
  void check();
  /// As a shell gives it: 128 + n after signal n. Empty while it runs.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  [[nodiscard]] bool interrupted() const { return interrupted_; }

 private:
  pid_t pid_ = 0;
  sigset_t old_mask_{};
  wire::Descriptor signals_;
  std::optional<int> status_;
  bool interrupted_ = false;
};

}  // namespace rankcast::live
