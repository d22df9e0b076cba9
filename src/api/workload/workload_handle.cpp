#include "api/common/inputs.h"
#include "base/io/file_guard.h"
#include "workload/load/loader.h"

namespace rankcast {

WorkloadHandle::WorkloadHandle(const std::string& path, const WorkloadOptions& options)
    : path_(path), options_(options) {
  const FileGuard guard;
  Warnings warnings;
  workload_ =
      std::make_shared<const Workload>(load_workload(path, read_options_of(options), warnings));
  warnings_ = warnings.messages();
  files_ = guard.inputs();
}

WorkloadHandle::WorkloadHandle(Workload&& workload, std::vector<std::string> warnings)
    : workload_(std::make_shared<const Workload>(std::move(workload))),
      warnings_(std::move(warnings)) {}

WorkloadHandle WorkloadHandle::as_written() const {
  if (path_.empty() || !is_interpreted(*workload_)) {
    return *this;
  }
  WorkloadOptions options = options_;
  options.as_written = true;
  return {path_, options};
}

const std::string& WorkloadHandle::name() const { return workload_->name; }

std::uint32_t WorkloadHandle::ranks() const {
  return static_cast<std::uint32_t>(workload_->ranks.size());
}

}  // namespace rankcast
