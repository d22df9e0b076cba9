#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/run.h"

namespace rankcast {

struct ExecOptions : RunOptions {
  /// The GPUs that the program sees. The default is all those of the cluster.
  std::optional<std::uint32_t> ranks;
  std::string trace;           ///< Where to save the calls as a workload: .json or .et.
  bool virtual_clock = false;  ///< The program's clocks follow simulated time.
  bool no_data = false;        ///< Time the calls, and move no data.
  /// How long ranks may wait for one that may only be slow. Zero is no limit.
  std::optional<double> timeout_seconds;
  bool output_to_stderr = false;  ///< Of the program's standard output.
  std::string stand_ins;          ///< The folder of the libraries; by default stand_in_folder().
};

struct ExecResult {
  int status = 0;                     ///< The program's, or 128 + n after signal n.
  std::optional<RunResult> forecast;  ///< If the status is 0.
};

/// Runs an NCCL program on simulated GPUs. If it would hang or corrupt data on real ones, it is
/// stopped, and an Error says why. Meanwhile SIGINT, SIGTERM and SIGHUP go to the program.
ExecResult exec(const std::vector<std::string>& command, const ExecOptions& options = {});

/// Holds libnccl and libcudart, with their headers under include/. It is ../lib/rankcast from the
/// running program.
std::string stand_in_folder();

}  // namespace rankcast
