#include "compat/capture/step.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "base/random.h"
#include "workload/costs/compute_model.h"

namespace rankcast::recording {
namespace {

template <typename Item>
std::uint32_t slot_for(std::vector<Item>& slots, const Item& item) {
  const std::size_t slot = std::ranges::find(slots, item) - slots.begin();
  if (slot == slots.size()) {
    slots.push_back(item);
  }
  return slot;
}

class StepMaker {
 public:
  StepMaker(const History& history, live::OpId first)
      : history_(history),
        graph_(history.graph),
        step_{.rank = history.rank, .first = first, .end = live::OpId(graph_.size())} {}

  CapturedStep make() {
    std::map<live::OpId, std::uint32_t> index_of;
    for (const auto& [id, ancestors] : nodes_with_ancestors()) {
      std::vector<std::uint32_t> waits;
      for (const live::OpId earlier : ancestors) {
        if (earlier >= step_.first) {
          waits.push_back(index_of.at(earlier));
        }
      }
      Node node = *graph_[id].node;
      node.id = program_.nodes.size();
      node.kind == NodeKind::compute ? place_compute(id, node) : place_call(id, node);
      index_of[id] = program_.append(std::move(node), waits);
    }
    for (const std::uint32_t group : used_groups_) {
      add_group(history_.groups[group]);
    }
    step_.program = std::make_shared<const Program>(std::move(program_));
    return std::move(step_);
  }

 private:
  [[nodiscard]] std::map<live::OpId, std::vector<live::OpId>> nodes_with_ancestors() const {
    std::map<std::uint32_t, std::vector<live::OpId>> by_stream;
    for (live::OpId id = step_.first; id < step_.end; id = live::OpId(id.index() + 1)) {
      if (graph_[id].node) {
        by_stream[graph_[id].stream].push_back(id);
      }
    }
    live::Ancestry ancestry(graph_);
    std::map<live::OpId, std::vector<live::OpId>> ancestors;
    for (const auto& [stream, operations] : by_stream) {
      for (const live::OpId id : operations) {
        ancestors[id] = ancestry.of(id);
      }
    }
    return ancestors;
  }

  void place_compute(live::OpId id, Node& node) {
    node.stream = node.on_cpu ? 0 : slot_for(used_streams_, graph_[id].stream);
    node.launch_order = static_cast<std::int64_t>(node.id);
    StepDigest& digest = step_.digest;
    for (const Kernel& kernel : *node.kernels) {
      if (const Gemm& gemm = kernel.gemm; flops_of(kernel) > 0) {
        // A sum, since where one node ends and the next begins is of no account.
        digest.sizes += kernel.count * keyed_random(std::bit_cast<std::uint64_t>(flops_of(kernel)),
                                                    gemm.m, gemm.n, gemm.input.number);
      } else {
        digest.traffic += bytes_of(kernel) * kernel.count;
      }
    }
  }

  void place_call(live::OpId id, Node& node) {
    const CallLabel& label = history_.labels[history_.label_of.at(id)];
    const ProcessGroup& group = history_.groups.at(label.group);
    const auto size = static_cast<std::uint32_t>(group.members.size());
    const std::uint32_t group_slot = slot_for(used_groups_, label.group);
    std::uint32_t distance = 0;
    if (node.kind == NodeKind::collective) {
      node.slot = group_slot;
    } else {
      distance = (label.position + size - group.position_of(history_.rank)) % size;
      node.slot = slot_for(step_.peers, {group_slot, distance});
      node.tag = group.ordinal;
    }
    StepDigest& digest = step_.digest;
    digest.outline =
        keyed_random(digest.outline, node.kind, node.collective, node.root, group_slot, distance);
    digest.sizes += keyed_random(digest.outline, node.bytes.value_or(Bytes()).count());
    if (const auto found = history_.splits_of.find(id); found != history_.splits_of.end()) {
      step_.all_to_alls.push_back({static_cast<std::uint32_t>(node.id), found->second});
      for (std::uint32_t peer = 0; peer < size; ++peer) {
        digest.sizes += keyed_random(digest.outline, peer, found->second.sent[peer].count(),
                                     found->second.received[peer].count());
      }
    }
  }

  void add_group(const ProcessGroup& group) {
    step_.groups.push_back(group);
    for (const Rank member : group.members) {
      step_.digest.outline =
          keyed_random(step_.digest.outline, member.index() - group.members.front().index());
    }
  }

  const History& history_;
  const live::Graph& graph_;
  CapturedStep step_;
  Program program_;
  std::vector<std::uint32_t> used_streams_;
  std::vector<std::uint32_t> used_groups_;
};

}  // namespace

bool agree(const StepDigest& a, const StepDigest& b, Likeness likeness) {
  // Padded shards and logging make small differences in the kernels that only move memory.
  const double tolerance = likeness == Likeness::exact ? 0 : 0.1;
  return a.outline == b.outline &&
         (likeness == Likeness::outline ||
          (a.sizes == b.sizes &&
           std::abs(a.traffic - b.traffic) <= tolerance * std::max(a.traffic, b.traffic)));
}

CapturedStep step_of(const History& history, live::OpId first) {
  return StepMaker(history, first).make();
}

Rank peer_in(const ProcessGroup& group, Rank rank, RelativePeer peer) {
  return group.members[(group.position_of(rank) + peer.distance) % group.members.size()];
}

}  // namespace rankcast::recording
