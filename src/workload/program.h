#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/collective.h"
#include "base/number_type.h"
#include "base/units.h"
#include "workload/attribute.h"

namespace rankcast {

enum class NodeKind : std::uint8_t {
  compute,
  collective,
  send,
  receive,
  memory_load,
  memory_store,
  marker,  ///< Takes no time and no queue: metadata, or a join of dependencies.
};

/// A batch of matrix products: 2 x m x n x k x batch operations.
struct Gemm {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  ElementType input;  ///< Selects the GPU's peak.
  ElementType output;

  friend bool operator==(const Gemm&, const Gemm&) = default;
};

/// One generated or captured GPU kernel, launched `count` times. The compute model times it.
struct Kernel {
  /// Stored files hold these by position, so new ones go at the end.
  enum class Kind : std::uint8_t {
    gemm,    ///< Described by `gemm` alone.
    memory,  ///< Bound by `bytes` of memory traffic.
    /// Fused attention: `flops` and `bytes`. If `gemm` is set, it is the product of one head's
    /// queries (m) and the keys that a query sees (n) over the head's size (k), for `batch` heads.
    attention,
    attention_backward,
    host_copy,  ///< `bytes` move between the GPU's memory and the host's.
  };

  Kind kind = Kind::memory;
  Gemm gemm;
  double flops = 0;
  Bytes bytes;
  std::int32_t count = 1;
  bool recomputed = false;  ///< It repeats work of the forward pass, to save memory.
  double speed = 1;         ///< Relative to a well-tuned kernel of its kind.

  friend bool operator==(const Kernel&, const Kernel&) = default;
};

/// An uneven exchange: member i sends bytes[i * members + j] to member j. The diagonal stays put.
struct PairSizes {
  std::vector<Bytes> bytes;

  friend bool operator==(const PairSizes&, const PairSizes&) = default;
};

/// Stands for a time that is not known.
inline constexpr Time no_time{-1};

/// One operation of a rank. Peers and groups are slots that each rank fills (see RankTrace), so
/// ranks that differ only in those can share a Program.
struct Node {
  std::uint64_t id = 0;  ///< As in the trace: sparse, and unique within the program.
  std::string name;
  NodeKind kind = NodeKind::compute;
  bool on_cpu = false;                 ///< Compute only.
  std::int32_t priority = 0;           ///< Higher goes first.
  std::optional<std::int64_t> stream;  ///< CPU and GPU streams of equal number are distinct.
  std::int64_t launch_order = 0;       ///< A stream runs its nodes by this, then by id.
  Time recorded = no_time;             ///< RankTrace::recorded overrides it.

  /// Compute: memory traffic. Memory, send, receive: payload. Collective: this member's input,
  /// so a shard for all-gather and gather, and the root's whole buffer for scatter.
  std::optional<Bytes> bytes;
  std::optional<double> flops;  ///< RankTrace::flops overrides its value.
  std::optional<Gemm> gemm;
  /// Kernels that run back to back. `flops` and `bytes` then hold their totals, for a roofline.
  std::shared_ptr<const std::vector<Kernel>> kernels;

  Collective collective = Collective::all_reduce;
  std::optional<NumberType> element_type;  ///< Of a collective, if known.
  ReduceOperator reduce_operator = ReduceOperator::sum;
  std::uint32_t slot = 0;  ///< Into RankTrace::groups for a collective, else RankTrace::peers.
  std::int64_t tag = 0;    ///< Send and receive.
  std::uint32_t root = 0;  ///< A position in the group.
  std::optional<std::uint32_t> dimensions;      ///< involved_dim: bit d selects dimension d.
  std::shared_ptr<const PairSizes> pair_sizes;  ///< One member's copy is enough.
  std::string plan_file;                        ///< A custom plan for this node alone.

  /// What else the trace says of the node. Loaded only for conversion.
  std::shared_ptr<const Attributes> attributes;
};

/// An acyclic graph of nodes in ascending id. Nodes refer to each other by index.
struct Program {
  std::vector<Node> nodes;
  /// Node i waits for dependencies[first_dependency[i] .. first_dependency[i + 1]).
  std::vector<std::uint32_t> first_dependency{0};
  std::vector<std::uint32_t> dependencies;

  [[nodiscard]] std::span<const std::uint32_t> dependencies_of(std::uint32_t node) const {
    return {dependencies.data() + first_dependency[node],
            dependencies.data() + first_dependency[node + 1]};
  }

  /// For graphs that are built in id order. Returns the node's index.
  std::uint32_t append(Node node, std::span<const std::uint32_t> waits_for = {}) {
    nodes.push_back(std::move(node));
    dependencies.insert(dependencies.end(), waits_for.begin(), waits_for.end());
    first_dependency.push_back(static_cast<std::uint32_t>(dependencies.size()));
    return static_cast<std::uint32_t>(nodes.size() - 1);
  }
};

}  // namespace rankcast
