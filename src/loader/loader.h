#pragma once

#include <string>

#include "base/error.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {

/// Reads a workload in any known format, which is detected from its content. `path` is a prefix, a
/// folder, one rank's file or a single file. Each rank is checked, but not against the others.
Workload read_workload(const std::string& path, const ReadOptions& options, Warnings& warnings);

/// read_workload, then validate.
Workload load_workload(const std::string& path, const ReadOptions& options, Warnings& warnings);

}  // namespace rankcast
