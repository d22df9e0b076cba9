#include "base/io/file_guard.h"
#include "rankcast/workloads.h"
#include "workload/load/loader.h"

namespace rankcast {

std::vector<std::string> workload_files(const std::string& path) {
  try {
    return find_workload_files(path);
  } catch (const Error&) {
    return {};  // Reading the workload explains it.
  }
}

ConvertResult save(const WorkloadHandle& workload, const std::string& path) {
  const FileGuard guard(workload.files());
  return {workload.ranks(), write_workload(*workload.shared(), path), workload.warnings()};
}

ConvertResult convert(const std::string& from, const std::string& to,
                      const WorkloadOptions& input) {
  check_workload_output(to);
  WorkloadOptions options = input;
  options.keep_attributes = true;
  return save({from, options}, to);
}

}  // namespace rankcast
