#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/inputs.h"
#include "rankcast/run.h"

namespace rankcast {

/// The groups that have one number of members.
struct GroupSizeCount {
  std::uint32_t members = 0;
  std::int64_t groups = 0;
  std::vector<std::string> first_names;
};

/// The collectives of one kind in groups of one size, or all sends. A collective counts once,
/// however many members it has, and its size is its first member's input.
struct TrafficTotal {
  std::string kind;
  std::uint32_t members = 0;
  std::int64_t calls = 0;
  std::int64_t unsized_calls = 0;  ///< Those with only a recorded time.
  std::int64_t least_bytes = 0;
  std::int64_t most_bytes = 0;
  double total_bytes = 0;
};

struct Problem {
  ErrorKind kind = ErrorKind::wrong_input;
  std::string message;
};

struct CheckResult {
  std::string workload;
  std::string workload_format;
  std::uint32_t ranks = 0;  ///< Zero if the workload cannot be read.
  std::int64_t programs = 0;
  std::map<std::string, std::int64_t> nodes;  ///< By kind, over all ranks.
  std::vector<GroupSizeCount> groups;
  std::vector<TrafficTotal> traffic;
  std::vector<Problem> problems;  ///< The first 50 at most.
  std::vector<std::string> warnings;
};

/// Describes a workload and finds what would stop `run` with these options, without timing it. What
/// is wrong with the inputs is listed in the result, not thrown.
CheckResult check(const std::string& path, const WorkloadOptions& input = {},
                  const RunOptions& options = {});
std::string to_json(const CheckResult& result);
std::string summary(const CheckResult& result);

/// The files that a prefix, a folder or a file name stands for. Empty if it names no workload.
std::vector<std::string> workload_files(const std::string& path);

struct ConvertResult {
  std::uint32_t ranks = 0;
  std::string written;  ///< The files, in words.
  std::vector<std::string> warnings;
};

/// `path` ends in .json for one file, or in .et for one file for each rank.
ConvertResult save(const WorkloadHandle& workload, const std::string& path);
/// Reads a workload with all its attributes, and saves it.
ConvertResult convert(const std::string& from, const std::string& to,
                      const WorkloadOptions& input = {});

}  // namespace rankcast
