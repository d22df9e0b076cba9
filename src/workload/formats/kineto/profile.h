#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/collective.h"
#include "base/units.h"
#include "workload/kernels/kernel_classifier.h"
#include "workload/program.h"

namespace rankcast::kineto {

/// Times count from Profile::epoch_ns.
struct Interval {
  Time start;
  Time end;

  [[nodiscard]] Time length() const { return end - start; }
};

/// What a group of ranks divides among its members.
enum class Parallelism : std::uint8_t { unknown, model, data };

/// Stands for an entry of a list that PyTorch cut short.
inline constexpr std::int64_t hidden_entry = -1;

/// What is known of one call into the collective library. Several events each tell a part.
struct CommFacts {
  enum class Role : std::uint8_t { unknown, collective, send, receive, wait };

  Role role = Role::unknown;
  Collective collective = Collective::custom;
  /// Any but `library` is a kernel that PyTorch's process groups did not launch.
  KernelClass source = KernelClass::library;
  std::optional<Bytes> input;
  std::optional<Bytes> output;
  std::vector<std::int64_t> splits;  ///< An all-to-all's rows of input for each member.
  std::vector<std::int64_t> output_splits;
  std::optional<std::string> group;
  std::string description;                         ///< Of the group, as in "mesh_dp".
  Parallelism parallelism = Parallelism::unknown;  ///< As the operator that made the call shows.
  std::vector<std::int64_t> members;
  std::optional<std::int64_t> group_size;
  std::optional<std::int64_t> partner;    ///< The root or the peer, as a position in the group.
  std::optional<std::int64_t> peer_rank;  ///< The peer, as a rank of the job.
  std::optional<std::int64_t> sequence;   ///< The call's number in its group, on every member.

  [[nodiscard]] bool is_transfer() const { return role == Role::send || role == Role::receive; }
  /// Takes from `other` what is not known yet.
  void complete_from(const CommFacts& other);
};

/// A host operator that describes communication. One call nests up to three, in Layer order.
struct CommOperator {
  enum class Layer : std::uint8_t { c10d, parameters, backend };

  Interval time;
  std::int64_t thread = 0;
  Layer layer = Layer::c10d;
  CommFacts facts;
};

/// A host operator whose name shows what any communication within it is for.
struct ParallelOperator {
  Interval time;
  std::int64_t thread = 0;
  Parallelism parallelism = Parallelism::unknown;
};

/// A call into the CUDA or HIP runtime.
struct RuntimeCall {
  enum class Kind : std::uint8_t {
    other,
    record_event,
    wait_event,  ///< Makes a stream wait, and returns at once.
    sync_stream,
    sync_event,
    sync_device,
    copy,  ///< May or may not wait for the copy that it launches.
  };

  Interval time;
  std::int64_t thread = 0;
  std::int64_t correlation = -1;
  Kind kind = Kind::other;
};

/// The streams of a process's second GPU are numbered from here, and so on.
inline constexpr std::int64_t streams_per_device = std::int64_t{1} << 32;
/// Operations that ran beside another of their stream move to a stream this much higher.
inline constexpr std::int64_t side_stream_step = std::int64_t{1} << 28;

constexpr std::int64_t recorded_stream_of(std::int64_t stream) {
  return stream - stream % streams_per_device + stream % side_stream_step;
}

/// A kernel, copy or fill.
struct GpuOperation {
  Interval time;
  std::string name;
  std::int64_t stream = 0;
  std::int64_t correlation = -1;
  bool blocking_copy = false;  ///< To pageable memory, which the host always waits for.
  /// Empty for compute. Several if the kernel runs a batch of sends and receives.
  std::vector<CommFacts> calls;
  std::optional<Gemm> gemm;
};

/// A `cuda_sync` event: what a runtime call waited for. Negative numbers are absent.
struct NamedWait {
  std::int64_t stream = -1;
  std::int64_t event_stream = -1;
  std::int64_t record_correlation = -1;
};

struct ProcessGroup {
  std::string description;
  std::vector<std::int64_t> members;  ///< None means all ranks.
};

/// The process that a profile is of.
struct Process {
  std::optional<std::int64_t> id;
  std::string gpu;  ///< Its name, or empty.
  std::optional<std::int64_t> gpu_memory;
};

/// One rank's file.
struct Profile {
  std::string path;
  Process process;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::map<std::string, ProcessGroup> groups;
  std::int64_t epoch_ns = 0;
  Time start;  ///< Of the first step, or else the first event.
  Time end;    ///< Of the last event.
  int steps = 0;
  std::int64_t untimed_events = 0;
  bool has_side_streams = false;
  int devices = 0;

  std::vector<CommOperator> operators;
  std::vector<ParallelOperator> parallel_operators;
  std::vector<RuntimeCall> calls;
  std::vector<GpuOperation> operations;
  std::map<std::int64_t, NamedWait> named_waits;  ///< By the correlation of the call.
};

/// The vectors are in order of start.
Profile read_profile(const std::string& path, KernelClassifier& classifier);

/// Makes each stream run one operation at a time, as a workload's streams do, with the same ends.
void separate_overlaps(Profile& profile);

/// Adds group, splits and sequence numbers from the host trace (host.N.json) beside the profile,
/// if the profile lacks them and the file is there. Returns its path if it is of another run.
std::optional<std::string> complete_from_host_trace(Profile& profile);

/// Merges the nested operators of each call into one, and describes each kernel by its calls.
void describe_communication(Profile& profile);

}  // namespace rankcast::kineto
