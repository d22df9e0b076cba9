#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {

/// Whether the text starts with the name of a strategy, or holds a layer's row near its start.
bool is_text_workload(std::string_view content);

/// Reads one training pass in the text format of ASTRA-sim 1.0, SimAI and AICB.
Workload read_text_workload(const std::string& path, std::string_view content,
                            const ReadOptions& options, Warnings& warnings);

}  // namespace rankcast
