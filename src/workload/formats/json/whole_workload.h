#pragma once

#include <string>

#include "base/error.h"
#include "workload/group_table.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {
class JsonValue;
}

namespace rankcast::trace_json {

/// Reads Rankcast's JSON format, of which AMD's one-file traces are a subset.
Workload read_whole_workload(const JsonValue& root, const std::string& path, GroupTable groups,
                             const ReadOptions& options, Warnings& warnings);

}  // namespace rankcast::trace_json
