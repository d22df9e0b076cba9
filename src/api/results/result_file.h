#pragma once

#include <string>

#include "rankcast/run.h"

namespace rankcast {

/// Reads back the times, ranks and analysis of a run's JSON result.
RunResult read_run_result(const std::string& path);

}  // namespace rankcast
