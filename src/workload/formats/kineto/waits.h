#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "workload/formats/kineto/profile.h"

namespace rankcast::kineto {

/// A GPU operation, or a moment on a host thread, with what had to end before it.
struct Step {
  Time end;  ///< As recorded.
  /// Into Profile::operations. Empty for a moment on the host.
  std::optional<std::uint32_t> operation;
  bool launched = false;  ///< The profile holds the operation's launch.
  std::int64_t thread = 0;
  std::vector<std::uint32_t> after;  ///< Earlier steps.
};

struct StepGraph {
  std::vector<Step> steps;  ///< In the order in which the host issued them.
  std::int64_t inferred_waits = 0;
};

/// Finds what each operation and each blocking host call waited for.
StepGraph find_waits(const Profile& profile);

}  // namespace rankcast::kineto
