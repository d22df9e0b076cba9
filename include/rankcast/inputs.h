#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// A handle is an immutable input that is cheap to copy. Load it once, and use it in any number of
// runs, on any thread. The types that handles hold are internal to the library.

namespace rankcast {

struct Cluster;
struct RankDemand;
struct InputFiles;
struct Workload;
namespace plan {
struct Plan;
}

struct WorkloadOptions {
  std::string groups;  ///< Empty for the comm_group.json beside the rank files, if there is one.
  /// For a text workload, for one rank's trace that stands for all, or to resize a profiled job.
  std::optional<std::uint32_t> ranks;
  std::string time_unit;  ///< Of a JSON workload that states none: "ns" (the default), "us", ...
  bool keep_attributes = false;  ///< Also those that no simulation needs, such as tensor names.
  std::string kernels;           ///< A file of patterns that tell what recorded kernels do.
  std::string data_parallel;     ///< The group of a profile that grows with `ranks`, or "none".
  std::optional<double> element_bytes;  ///< For symbolic_tensor_graph's counts. The default is 2.
  bool as_written = false;  ///< Reads a Chakra trace as ASTRA-sim does, and infers nothing.
};

class WorkloadHandle {
 public:
  /// Reads and validates a prefix, a folder, one rank's file or a single file.
  WorkloadHandle(const std::string& path, const WorkloadOptions& options = {});
  WorkloadHandle(const char* path) : WorkloadHandle(std::string(path)) {}
  /// The workload must be valid.
  WorkloadHandle(Workload&& workload, std::vector<std::string> warnings);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::uint32_t ranks() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const std::shared_ptr<const Workload>& shared() const { return workload_; }
  /// The files that it was read from, which no output may replace. Null if there are none.
  [[nodiscard]] const std::shared_ptr<const InputFiles>& files() const { return files_; }
  /// As WorkloadOptions::as_written reads it. The files are read again if that differs.
  [[nodiscard]] WorkloadHandle as_written() const;

 private:
  std::string path_;
  WorkloadOptions options_;
  std::shared_ptr<const Workload> workload_;
  std::vector<std::string> warnings_;
  std::shared_ptr<const InputFiles> files_;
};

/// A preset can grow to fit a workload, so a cluster is built when it is first used.
class ClusterHandle {
 public:
  struct Built {
    std::shared_ptr<const Cluster> cluster;
    std::vector<std::string> warnings;
  };

  /// A preset ("dgx-a100:nodes=4"), a shape ("ring:8") or a file. Empty for the default: the
  /// preset with the GPU that a profile was recorded on, and otherwise dgx-h100.
  ClusterHandle(std::string spec = "");
  ClusterHandle(const char* spec) : ClusterHandle(std::string(spec)) {}
  ClusterHandle(Cluster&& cluster, std::vector<std::string> warnings);

  [[nodiscard]] const std::string& spec() const;
  [[nodiscard]] bool is_default() const;
  /// Refuses a cluster that cannot hold this many ranks. Zero asks for none.
  [[nodiscard]] Built build(std::uint32_t ranks) const;
  [[nodiscard]] Built build(const RankDemand& demand) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A collective algorithm. Whatever makes a handle for `run` or `bench` has proved it correct.
class PlanHandle {
 public:
  PlanHandle(plan::Plan&& plan, std::vector<std::string> warnings,
             std::shared_ptr<const InputFiles> files = {});

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::string collective() const;
  [[nodiscard]] std::uint32_t ranks() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const std::shared_ptr<const plan::Plan>& shared() const { return plan_; }
  /// The files that it was read from, which no output may replace. Null if there are none.
  [[nodiscard]] const std::shared_ptr<const InputFiles>& files() const { return files_; }

 private:
  std::shared_ptr<const plan::Plan> plan_;
  std::vector<std::string> warnings_;
  std::shared_ptr<const InputFiles> files_;
};

}  // namespace rankcast
