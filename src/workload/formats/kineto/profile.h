#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/collective.h"
#include "base/units.h"

namespace rankcast::kineto {

/// Times count from Profile::epoch_ns.
struct Interval {
  Time start;
  Time end;

  [[nodiscard]] Time length() const { return end - start; }
};

/// What is known of one call into the collective library. Several events each tell a part.
struct CommFacts {
  enum class Role : std::uint8_t { unknown, collective, send, receive, wait };

  Role role = Role::unknown;
  Collective collective = Collective::custom;
  std::optional<Bytes> input;
  std::vector<std::int64_t> splits;  ///< An all-to-all's share of the input for each member.
  std::optional<std::string> group;
  std::vector<std::int64_t> members;
  std::optional<std::int64_t> group_size;
  std::optional<std::int64_t> partner;   ///< The root or the peer, as a position in the group.
  std::optional<std::int64_t> sequence;  ///< Ties a wait to its collective.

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

/// A kernel, copy or fill.
struct GpuOperation {
  Interval time;
  std::string name;
  std::int64_t stream = 0;
  std::int64_t correlation = -1;
  bool blocking_copy = false;  ///< To pageable memory, which the host always waits for.
  /// Empty for compute. Several if the kernel runs a batch of sends and receives.
  std::vector<CommFacts> calls;
};

/// A `cuda_sync` event: what a runtime call waited for. Negative numbers are absent.
struct NamedWait {
  std::int64_t stream = -1;
  std::int64_t event_stream = -1;
  std::int64_t record_correlation = -1;
};

/// One rank's file.
struct Profile {
  std::string path;
  std::optional<std::int64_t> rank;
  std::optional<std::int64_t> world_size;
  std::map<std::string, std::vector<std::int64_t>> groups;  ///< No members means all ranks.
  std::int64_t epoch_ns = 0;
  Time start;  ///< Of the first step, or else the first event.
  int steps = 0;
  int devices = 0;

  std::vector<CommOperator> operators;
  std::vector<RuntimeCall> calls;
  std::vector<GpuOperation> operations;
  std::map<std::int64_t, NamedWait> named_waits;  ///< By the correlation of the call.
};

/// The vectors are in order of start.
Profile read_profile(const std::string& path);

/// Adds group, splits and sequence numbers from the host trace (host.N.json) beside the profile,
/// if the profile lacks them and the file is there. Returns its path if it is of another run.
std::optional<std::string> complete_from_host_trace(Profile& profile);

/// Merges the nested operators of each call into one, and describes each kernel by its calls.
void describe_communication(Profile& profile);

}  // namespace rankcast::kineto
