#include "compat/nccl/server/trace.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace rankcast::live {
namespace {

class TraceMaker {
 public:
  TraceMaker(const Graph& graph, std::span<const Group> groups, std::uint32_t least_ranks)
      : graph_(graph), before_(graph.size()), index_(graph.size()) {
    std::uint32_t ranks = std::max(least_ranks, 1U);
    for (OpId id(0); id.index() < graph.size(); id = OpId(id.index() + 1)) {
      if (const Operation& operation = graph[id]; operation.node) {
        operations_.push_back(id);
        ranks = std::max(ranks, operation.gpu.index() + 1);
        if (is_collective(id)) {
          collectives_[{operation.group, operation.position, operation.gpu}] = id;
        }
      }
    }
    ranks = std::max(ranks, name_groups(groups));
    ranks_.resize(ranks);
    find_ancestors();
  }

  Workload make() {
    for (const OpId id : operations_) {
      add_operation(id);
    }
    for (const auto& [ends, earlier] : signals_) {
      for (const OpId id : earlier) {
        RankDraft& from = ranks_[ends.first.index()];
        from.add({.name = "order",
                  .kind = NodeKind::send,
                  .recorded = Time(),
                  .slot = slot_of(from.trace.peers, ends.second),
                  .tag = order_tag()},
                 {index_[id.index()]});
      }
    }
    for (RankDraft& rank : ranks_) {
      rank.trace.program = std::make_shared<const Program>(std::move(rank.program));
      workload_.ranks.push_back(std::move(rank.trace));
    }
    return std::move(workload_);
  }

 private:
  struct RankDraft {
    Program program;
    RankTrace trace;
    std::map<std::uint32_t, std::int64_t> streams;
    std::map<OpId, std::uint32_t> signal_of;
    OpId previous;
    std::vector<std::uint32_t> previous_waits;

    std::uint32_t add(Node node, const std::vector<std::uint32_t>& waits_for) {
      node.id = program.nodes.size();
      node.launch_order = node.stream ? node.id : 0;
      return program.append(std::move(node), waits_for);
    }
  };

  template <typename Item>
  static std::uint32_t slot_of(std::vector<Item>& slots, Item item) {
    const std::size_t slot = std::ranges::find(slots, item) - slots.begin();
    if (slot == slots.size()) {
      slots.push_back(item);
    }
    return slot;
  }

  [[nodiscard]] bool is_collective(OpId id) const {
    return graph_[id].node->kind == NodeKind::collective;
  }
  /// The program's own messages are tagged with their communicator.
  [[nodiscard]] std::int64_t order_tag() const { return std::ssize(workload_.groups); }

  /// Sorted, since the order in which they formed depends on the host. Returns the ranks they span.
  std::uint32_t name_groups(std::span<const Group> groups) {
    std::multimap<std::vector<Rank>, std::size_t> sorted;
    for (const Group& group : groups) {
      sorted.emplace(group.members, sorted.size());
    }
    std::uint32_t ranks = 0;
    group_of_.resize(groups.size());
    for (const auto& [members, formed] : sorted) {
      group_of_[formed] = GroupId(workload_.groups.size());
      workload_.groups.push_back({std::to_string(workload_.groups.size() + 1), members});
      ranks = std::max(ranks, std::ranges::max(members).index() + 1);
    }
    return ranks;
  }

  [[nodiscard]] bool start_together(OpId a, OpId b) const {
    return a.valid() && graph_[a].batch == graph_[b].batch && graph_[a].after == graph_[b].after &&
           graph_[a].stream == graph_[b].stream;
  }

  void find_ancestors() {
    std::map<std::uint32_t, std::vector<OpId>> by_stream;
    for (const OpId id : operations_) {
      by_stream[graph_[id].stream].push_back(id);
    }
    Ancestry ancestry(graph_);
    for (const auto& [stream, operations] : by_stream) {
      OpId previous;
      for (const OpId id : operations) {
        before_[id.index()] = start_together(previous, id)
                                  ? before_[previous.index()]
                                  : std::make_shared<const std::vector<OpId>>(ancestry.of(id));
        previous = id;
      }
    }
  }

  /// The same collective on another GPU, if that is a member.
  [[nodiscard]] OpId counterpart(OpId id, Rank gpu) const {
    const auto found = collectives_.find({graph_[id].group, graph_[id].position, gpu});
    return is_collective(id) && found != collectives_.end() ? found->second : OpId();
  }

  [[nodiscard]] bool follows(OpId id, OpId earlier) const {
    return id.valid() && std::ranges::count(*before_[id.index()], earlier) > 0;
  }

  /// Whether a collective already makes `id` wait as long as for `foreign`, on another GPU.
  [[nodiscard]] bool is_implied(OpId id, OpId foreign) const {
    const OpId own = counterpart(foreign, graph_[id].gpu);
    return follows(counterpart(id, graph_[foreign].gpu), foreign) ||
           (follows(id, own) && graph_[own].finish >= graph_[foreign].finish);
  }

  std::vector<std::uint32_t> waits_of(OpId id) {
    const Rank gpu = graph_[id].gpu;
    RankDraft& rank = ranks_[gpu.index()];
    std::vector<std::uint32_t> waits;
    for (const OpId earlier : *before_[id.index()]) {
      const Rank from = graph_[earlier].gpu;
      if (from == gpu) {
        waits.push_back(index_[earlier.index()]);
      } else if (!is_implied(id, earlier)) {
        const auto [signal, is_new] = rank.signal_of.try_emplace(earlier);
        if (is_new) {
          signals_[{from, gpu}].push_back(earlier);
          // Posted any earlier, it would count as time spent waiting.
          signal->second = rank.add({.name = "order",
                                     .kind = NodeKind::receive,
                                     .bytes = Bytes(),
                                     .slot = slot_of(rank.trace.peers, from),
                                     .tag = order_tag()},
                                    local_waits_of(id));
        }
        waits.push_back(signal->second);
      }
    }
    return waits;
  }

  [[nodiscard]] std::vector<std::uint32_t> local_waits_of(OpId id) const {
    std::vector<std::uint32_t> waits;
    for (const OpId earlier : *before_[id.index()]) {
      if (graph_[earlier].gpu == graph_[id].gpu) {
        waits.push_back(index_[earlier.index()]);
      }
    }
    return waits;
  }

  void add_operation(OpId id) {
    constexpr std::size_t most_repeated_waits = 4;
    const Operation& operation = graph_[id];
    RankDraft& rank = ranks_[operation.gpu.index()];
    if (!start_together(rank.previous, id) || is_collective(rank.previous)) {
      rank.previous_waits = waits_of(id);
    } else if (rank.previous_waits.size() > most_repeated_waits) {
      rank.previous_waits = {
          rank.add({.name = "ncclGroupEnd", .kind = NodeKind::marker}, rank.previous_waits)};
    }
    Node node = *operation.node;
    if (node.kind == NodeKind::compute) {
      node.stream = rank.streams.try_emplace(operation.stream, rank.streams.size()).first->second;
    } else if (node.kind == NodeKind::collective) {
      node.slot = slot_of(rank.trace.groups, group_of_[operation.group.index()]);
    } else {
      node.slot = slot_of(rank.trace.peers, operation.peer);
      node.tag = group_of_[operation.group.index()].index();
    }
    index_[id.index()] = rank.add(std::move(node), rank.previous_waits);
    rank.previous = id;
  }

  const Graph& graph_;
  std::vector<OpId> operations_;
  std::map<std::tuple<GroupId, std::uint64_t, Rank>, OpId> collectives_;
  std::vector<std::shared_ptr<const std::vector<OpId>>> before_;
  std::vector<std::uint32_t> index_;  ///< Of each operation's node, in its rank's program.
  std::vector<GroupId> group_of_;
  std::vector<RankDraft> ranks_;
  std::map<std::pair<Rank, Rank>, std::vector<OpId>> signals_;
  Workload workload_;
};

}  // namespace

Workload trace_of(const Graph& graph, std::span<const Group> groups, std::uint32_t least_ranks) {
  return TraceMaker(graph, groups, least_ranks).make();
}

}  // namespace rankcast::live
