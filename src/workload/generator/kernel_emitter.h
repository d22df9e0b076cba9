#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "workload/chain.h"

namespace rankcast::generator {

enum class Axis : std::uint8_t { tensor, context, data, expert, expert_data, embedding, count };

/// A rank's group along one axis. With one member there is no group, and no collective.
struct AxisGroup {
  std::uint32_t slot = 0;
  std::int64_t size = 1;
};

using AxisGroups = std::array<AxisGroup, static_cast<std::size_t>(Axis::count)>;

struct Exchange {
  Collective collective = Collective::all_reduce;
  Axis axis = Axis::tensor;
  double bytes = 0;  ///< The whole buffer: the larger of input and output.
  std::string_view subject;
  std::shared_ptr<const PairSizes> pair_sizes;
};

/// Shares equal lists of kernels between nodes and programs.
class KernelLists {
 public:
  std::shared_ptr<const std::vector<Kernel>> share(const std::vector<Kernel>& kernels);

 private:
  std::multimap<std::uint64_t, std::shared_ptr<const std::vector<Kernel>>> by_hash_;
};

/// Takes down what a framework would launch. All kernels between two collectives become one node.
class KernelEmitter {
 public:
  KernelEmitter(const AxisGroups& groups, KernelLists& lists) : groups_(groups), lists_(lists) {}

  /// Compute nodes are named after both, such as "forward attention".
  void set_phase(std::string_view phase) { phase_ = phase; }
  void set_block(std::string_view block) { block_ = block; }

  void gemm(double m, double n, double k, double batch = 1);
  void attention(double flops, double bytes);
  /// An element-wise kernel or a reduction, which reads and writes this many bytes in all.
  void memory_kernel(double bytes);
  /// Host work without a kernel, in units of one launch.
  void host_work(std::int64_t launches) { launches_ += launches; }

  void exchange(const Exchange& exchange);
  /// Starts a collective that overlaps what follows.
  std::optional<std::uint32_t> start(const Exchange& exchange);
  void wait(std::optional<std::uint32_t> started);

  /// The host issues what lies between these two calls while the GPU runs it, and the slower of the
  /// two sets the time. A second begin starts afresh, and a second end only ends the node.
  void begin_issue();
  void end_issue();

  [[nodiscard]] std::int64_t size_of(Axis axis) const;
  /// Ends the compute node that is open.
  Chain& chain();

 private:
  void launch(const Kernel& kernel);
  Node node_for(const Exchange& exchange);

  const AxisGroups& groups_;
  KernelLists& lists_;
  Chain chain_;
  std::vector<Kernel> kernels_;
  std::string_view phase_;
  std::string_view block_;
  std::string_view block_of_node_;
  bool node_has_product_ = false;
  std::int64_t launches_ = 0;
  std::optional<Chain::Nodes> issue_start_;
};

}  // namespace rankcast::generator
