#pragma once

#include <string>

namespace rankcast {

/// One part of the mean rank's step. The parts add up to the step time.
struct StepPart {
  /// "compute", "recomputation", "bubble", "TP", "CP", "EP", "DP", "PP", the name of a trace's
  /// groups, "host", "stragglers", "offload", "remote memory" or "idle".
  std::string part;
  double ns = 0;
};

}  // namespace rankcast
