#include "loader/loader.h"
#include "rankcast/workloads.h"

namespace rankcast {

ConvertResult save(const WorkloadHandle& workload, const std::string& path) {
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
