#pragma once

#include <string>

#include "base/error.h"
#include "results/analysis/slice.h"

namespace rankcast {

/// Sends the events of a saved log to the sink. The log is Rankcast's, as CSV or JSON Lines, or
/// ASTRA-sim's log.log; its content says which. A folder stands for the log.log in it.
void read_log(const std::string& path, SliceSink& sink, Warnings& warnings);

}  // namespace rankcast
