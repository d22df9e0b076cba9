#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {

/// Reads a workload in any known format, which is detected from its content. `path` is a prefix, a
/// folder, one rank's file or a single file. Each rank is checked, but not against the others.
Workload read_workload(const std::string& path, const ReadOptions& options, Warnings& warnings);

/// Whether ReadOptions::as_written may give another workload.
bool is_interpreted(const Workload& workload);

/// The rank files that read_workload would read, and the host traces and groups beside them.
std::vector<std::string> find_workload_files(const std::string& path);

/// Where read_workload stops at the first bad rank file, this tries each of them on its own.
std::vector<Error> find_file_problems(const std::string& path, const ReadOptions& options,
                                      std::size_t most);

/// read_workload, then validate.
Workload load_workload(const std::string& path, const ReadOptions& options, Warnings& warnings);

/// `path` ends in .json for one file, or in .et for PATH.N.et and comm_group.json. Returns what was
/// written, in words.
std::string write_workload(const Workload& workload, const std::string& path);
/// Refuses a path that write_workload would, before any long work.
void check_workload_output(const std::string& path);

}  // namespace rankcast
