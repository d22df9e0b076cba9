#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "workload/chain.h"
#include "workload/generator/script.h"

namespace rankcast::generator {

/// Shares equal lists of kernels between nodes and programs.
class KernelLists {
 public:
  std::shared_ptr<const std::vector<Kernel>> share(const std::vector<Kernel>& kernels);

 private:
  std::multimap<std::uint64_t, std::shared_ptr<const std::vector<Kernel>>> by_hash_;
};

/// The nodes of a pass, to be copied for each micro-batch. Node 0 stands for what precedes them.
struct Fragment {
  Program program;
  Chain::Nodes tail;
  Chain::Nodes awaited_at_end;
};

/// Turns scripts into nodes. All kernels between two collectives become one node.
class NodeEmitter {
 public:
  NodeEmitter(const AxisGroups& groups, KernelLists& lists, double host_speed)
      : groups_(groups), lists_(lists), host_speed_(host_speed) {}

  /// Returns the node of each action that started something.
  Chain::Nodes play(const Script& script);
  /// Each runs until it yields, and then the other does.
  void play_together(const Script& first, const Script& second);

  /// What playing one script, or two together, would add.
  [[nodiscard]] Fragment fragment_of(const Script& first, const Script* second) const;
  void append(const Fragment& fragment);

  /// Waits for all that scripts have left for the end.
  void wait_for_remainder();
  Chain& chain() { return chain_; }

 private:
  struct Cursor {
    const Script& script;
    bool is_paired = false;
    std::size_t next = 0;
    Chain::Nodes nodes = Chain::Nodes(script.actions().size());

    [[nodiscard]] bool is_done() const { return next == script.actions().size(); }
  };

  void play_until_yield(Cursor& cursor);
  void perform(const Action& action, Cursor& cursor);
  void add_kernel(const Action& action);
  void close_compute_node();
  std::uint32_t start(Node node, std::optional<std::uint32_t> after);
  void wait(std::uint32_t node);
  [[nodiscard]] Node node_for(const Exchange& exchange) const;
  Node host_node(std::string_view what, double launches);
  void stall(double launches);
  void begin_issue();
  void end_issue(double launches);

  const AxisGroups& groups_;
  KernelLists& lists_;
  double host_speed_;
  Chain chain_;
  Chain::Nodes awaited_at_end_;
  /// The node that was started last, while the line has not moved since.
  std::optional<std::uint32_t> just_started_;
  std::optional<Chain::Nodes> issue_start_;

  std::vector<Kernel> kernels_;  ///< Of the compute node that is open.
  std::string_view phase_;
  std::string_view block_;
  bool has_product_ = false;
};

}  // namespace rankcast::generator
