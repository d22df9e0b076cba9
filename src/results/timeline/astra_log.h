#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "results/analysis/slice.h"

namespace rankcast {

bool is_astra_log(std::string_view content);

/// Reads the issue and callback lines that ASTRA-sim writes with "trace-enabled", beginning with
/// the older parts that it rotated out to NAME.1.log, NAME.2.log and so on.
void read_astra_log(const std::string& path, std::string_view content, SliceSink& sink,
                    Warnings& warnings);

}  // namespace rankcast
