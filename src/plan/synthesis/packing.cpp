#include "plan/synthesis/packing.h"

#include <algorithm>
#include <stdexcept>

namespace rankcast::synthesis {
namespace {

/// Lovász's construction, on batches of identical trees. A hop joins as many of a batch's trees as
/// leaves the other unfinished batches able to reach its far end.
class TreePacker {
 public:
  TreePacker(const HopGraph& graph, std::span<const Flow> shares, std::uint32_t trees)
      : graph_(graph), trees_(trees), network_(graph.ranks()) {
    for (std::uint32_t hop = 0; hop < graph.size(); ++hop) {
      network_.add_arc(graph[hop].from, graph[hop].to, shares[hop]);
    }
    for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) {
      network_.supply(rank) = trees;
      others_ += trees;
    }
  }

  void pack_root(std::uint32_t root, std::vector<TreeBatch>& finished) {
    network_.supply(root) = 0;
    others_ -= trees_;
    finished.push_back(complete({root, trees_}));
    while (!postponed_.empty()) {
      TreeBatch batch = std::move(postponed_.back());
      postponed_.pop_back();
      network_.remove_last_node();
      others_ -= batch.count;
      finished.push_back(complete(std::move(batch)));
    }
  }

 private:
  /// A postponed batch is a supply that can enter the network at any rank that it has reached.
  void postpone(TreeBatch batch) {
    const std::uint32_t node = network_.add_node();
    network_.supply(node) = batch.count;
    others_ += batch.count;
    network_.add_arc(node, batch.root, unlimited_flow);
    for (const std::uint32_t hop : batch.hops) {
      network_.add_arc(node, graph_[hop].to, unlimited_flow);
    }
    postponed_.push_back(std::move(batch));
  }

  std::uint32_t room_on(std::uint32_t hop, std::uint32_t count) {
    const Flow most = std::min<Flow>(count, network_.capacity(hop));
    if (most == 0) {
      return 0;
    }
    network_.reset();
    network_.flood(graph_[hop].from);
    const Flow spare = network_.fill(graph_[hop].to, others_ + most) - others_;
    return static_cast<std::uint32_t>(std::max<Flow>(spare, 0));
  }

  /// Breadth first, so that trees stay shallow. A hop that was refused once stays refused.
  TreeBatch complete(TreeBatch batch) {
    std::vector<bool> reached(graph_.ranks());
    std::vector<std::uint32_t> candidates;
    const auto reach = [&](std::uint32_t rank) {
      reached[rank] = true;
      std::ranges::copy(graph_.leaving(rank), std::back_inserter(candidates));
    };
    reach(batch.root);
    for (const std::uint32_t hop : batch.hops) {
      reach(graph_[hop].to);
    }
    for (std::size_t next = 0; batch.hops.size() + 1 < graph_.ranks(); ++next) {
      if (next == candidates.size()) {
        throw std::logic_error("the trees do not fit into their shares");
      }
      const std::uint32_t hop = candidates[next];
      const std::uint32_t room = reached[graph_[hop].to] ? 0 : room_on(hop, batch.count);
      if (room == 0) {
        continue;
      }
      if (room < batch.count) {
        postpone({batch.root, batch.count - room, batch.hops});
        batch.count = room;
      }
      network_.capacity(hop) -= room;
      batch.hops.push_back(hop);
      reach(graph_[hop].to);
    }
    return batch;
  }

  const HopGraph& graph_;
  std::uint32_t trees_;
  MaxFlow network_;
  Flow others_ = 0;  ///< The unfinished trees outside the present batch.
  std::vector<TreeBatch> postponed_;
};

}  // namespace

std::vector<TreeBatch> pack_trees(const Problem& problem, const HopGraph& graph,
                                  std::span<const Flow> shares, std::uint32_t trees) {
  TreePacker packer(graph, shares, trees);
  std::vector<TreeBatch> batches;
  for (std::uint32_t root = 0; root < graph.ranks(); ++root) {
    problem.report(static_cast<double>(root) / graph.ranks(), "packing trees");
    packer.pack_root(root, batches);
  }
  return batches;
}

}  // namespace rankcast::synthesis
