#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "workload/read_options.h"
#include "workload/workload.h"

namespace rankcast {

/// Reads the Chrome-trace files of PyTorch's profiler, one for each rank. Each file's own rank
/// number decides the order, and that of `paths` where it has none. With options.ranks, the job
/// gets more or fewer data-parallel replicas, and one file stands for any that are missing.
Workload read_kineto(const std::vector<std::string>& paths, const ReadOptions& options,
                     Warnings& warnings);

namespace kineto {

/// The execution trace that is read with a profile, if there is one: host.3.json for kineto.3.json.
std::optional<std::string> host_trace_beside(std::string path);

}  // namespace kineto
}  // namespace rankcast
