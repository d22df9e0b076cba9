#pragma once

#include <string>

#include "rankcast/run.h"

namespace rankcast {

/// The summary of a result that has jobs.
std::string jobs_summary(const RunResult& result);

}  // namespace rankcast
