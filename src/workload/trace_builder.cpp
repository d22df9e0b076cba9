#include "workload/trace_builder.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/random.h"
#include "base/text.h"
#include "workload/cycles.h"
#include "workload/describe.h"
#include "workload/node_hash.h"

namespace rankcast {
namespace {

/// What finish() needs of a node, apart from the large Node so that a pass over it stays in cache.
struct AddedNode {
  std::uint64_t id = 0;
  std::uint64_t hash = 0;
  Time recorded;
  double flops = 0;
  std::size_t first_dependency = 0;  ///< Data dependencies come first, then control ones.
  std::uint32_t data_deps = 0;
  std::uint32_t ctrl_deps = 0;
  std::uint32_t partner = 0;  ///< A group or a peer.
  std::uint32_t slot = 0;
  NodeKind kind = NodeKind::compute;
};

/// A value for each node, in the order added, that a rank may hold in place of its program's.
template <typename Value>
struct Overridable {
  std::vector<Value> of_program;
  std::shared_ptr<const std::vector<Value>> latest;

  /// Null if the program's values serve. Equal neighbours share one vector.
  std::shared_ptr<const std::vector<Value>> override_for(std::span<const AddedNode> added,
                                                         std::span<const std::uint32_t> order,
                                                         Value AddedNode::* field) {
    if (of_program.empty()) {
      of_program.resize(added.size());
      std::ranges::transform(added, of_program.begin(), field);
    }
    if (std::ranges::equal(added, of_program, {}, field)) {
      return nullptr;
    }
    std::vector<Value> values(order.size());
    std::ranges::transform(order, values.begin(), [&](auto i) { return added[i].*field; });
    if (!latest || *latest != values) {
      latest = std::make_shared<const std::vector<Value>>(std::move(values));
    }
    return latest;
  }
};

struct KnownProgram {
  std::shared_ptr<const Program> program;
  std::vector<std::uint32_t> order;  ///< For each node, the position in which it was added.
  std::int64_t dropped_edges = 0;
  Overridable<Time> recorded;
  Overridable<double> flops;
};

/// Finds a node's index from its id.
class IdIndex {
 public:
  static constexpr std::uint32_t absent = 0xffff'ffff;

  explicit IdIndex(std::vector<std::uint64_t> ascending) : ids_(std::move(ascending)) {
    constexpr std::uint64_t sparsest_table = 16;
    if (!ids_.empty() && ids_.back() - ids_.front() < sparsest_table * ids_.size()) {
      table_.assign(ids_.back() - ids_.front() + 1, absent);
      for (std::uint32_t i = 0; i < ids_.size(); ++i) {
        table_[ids_[i] - ids_.front()] = i;
      }
    }
  }

  [[nodiscard]] std::uint32_t find(std::uint64_t id) const {
    if (!table_.empty()) {
      return id - ids_.front() < table_.size() ? table_[id - ids_.front()] : absent;
    }
    const auto found = std::ranges::lower_bound(ids_, id);
    return found != ids_.end() && *found == id ? static_cast<std::uint32_t>(found - ids_.begin())
                                               : absent;
  }

 private:
  std::vector<std::uint64_t> ids_;
  std::vector<std::uint32_t> table_;
};

using SlotNumbers = tsl::robin_map<std::uint32_t, std::uint32_t>;

template <typename Partner>
std::uint32_t slot_for(std::uint32_t partner, SlotNumbers& numbers, std::vector<Partner>& slots) {
  const auto [entry, is_new] = numbers.try_emplace(partner, slots.size());
  if (is_new) {
    slots.emplace_back(partner);
  }
  return entry->second;
}

/// Moves items[order[i]] to items[i], without a second copy of the vector.
void permute_nodes(std::vector<Node>& items, std::vector<std::uint32_t> order) {
  for (std::uint32_t start = 0; start < order.size(); ++start) {
    if (order[start] == start) {
      continue;
    }
    Node first = std::move(items[start]);
    std::uint32_t to = start;
    for (; order[to] != start; to = std::exchange(order[to], to)) {
      items[to] = std::move(items[order[to]]);
    }
    items[to] = std::move(first);
    order[to] = to;
  }
}

}  // namespace

struct TraceBuilder::State {
  // Positions from `count` on still hold the previous rank's nodes, up to `repeatable`.
  std::vector<Node> nodes;
  std::vector<AddedNode> added;
  std::size_t count = 0;
  std::size_t repeatable = 0;
  std::vector<std::uint64_t> dependencies;
  std::vector<std::uint64_t> previous_dependencies;

  std::unordered_map<std::uint64_t, KnownProgram> programs;
  std::int64_t dropped_edges = 0;
  std::string first_dropped_edge;

  /// Fills the rank's slots, and returns the hash of its program.
  std::uint64_t assign_slots(RankTrace& trace) {
    SlotNumbers groups;
    SlotNumbers peers;
    std::uint64_t hash = count;
    for (AddedNode& node : added) {
      if (node.kind == NodeKind::collective) {
        node.slot = slot_for(node.partner, groups, trace.groups);
      } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
        node.slot = slot_for(node.partner, peers, trace.peers);
      }
      hash = mix_bits(hash + node.hash) + node.slot;
    }
    return hash;
  }

  IdIndex sort_by_id(std::vector<std::uint32_t>& order, const std::string& source) const {
    order.resize(count);
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(added, {}, &AddedNode::id)) {
      std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return added[i].id; });
    }
    std::vector<std::uint64_t> ids(count);
    for (std::size_t i = 0; i < count; ++i) {
      ids[i] = added[order[i]].id;
      if (i > 0 && ids[i] == ids[i - 1]) {
        report_wrong(source,
                     fmt::format("id {} occurs twice, in nodes {} and {}", ids[i],
                                 quote(nodes[order[i - 1]].name), quote(nodes[order[i]].name)),
                     "give each node of a rank its own id");
      }
    }
    return IdIndex(std::move(ids));
  }

  /// Appends the dependencies of the next node in id order. Returns the number dropped.
  std::int64_t link(std::uint32_t position, const IdIndex& index, Program& program,
                    const std::string& source) {
    const AddedNode& node = added[position];
    std::vector<std::uint32_t>& edges = program.dependencies;
    std::int64_t dropped = 0;
    for (std::uint32_t i = 0; i < node.data_deps + node.ctrl_deps; ++i) {
      const std::uint64_t id = dependencies[node.first_dependency + i];
      const std::uint32_t other = index.find(id);
      const bool is_control = i >= node.data_deps;
      if (other != IdIndex::absent && !(is_control && id == node.id)) {
        edges.push_back(other);
      } else if (!is_control) {
        report_wrong(
            source,
            fmt::format("{} depends on {}, which is absent", describe_node(nodes[position]), id),
            fmt::format("add node {}, or remove it from data_deps", id));
      } else if (++dropped == 1 && first_dropped_edge.empty()) {
        first_dropped_edge = fmt::format("{}: node {} on {}", source, node.id, id);
      }
    }
    const auto own = edges.begin() + program.first_dependency.back();
    std::sort(own, edges.end());
    edges.erase(std::unique(own, edges.end()), edges.end());
    program.first_dependency.push_back(static_cast<std::uint32_t>(edges.size()));
    return dropped;
  }

  /// Takes the nodes.
  KnownProgram build(const std::string& source) {
    KnownProgram known;
    const IdIndex index = sort_by_id(known.order, source);
    Program program;
    program.first_dependency.reserve(count + 1);
    program.dependencies.reserve(dependencies.size());
    for (const std::uint32_t position : known.order) {
      nodes[position].slot = added[position].slot;
      known.dropped_edges += link(position, index, program, source);
    }
    program.nodes = std::exchange(nodes, {});
    permute_nodes(program.nodes, known.order);
    if (program.nodes.capacity() > count + count / 4) {
      program.nodes.shrink_to_fit();
    }
    refuse_cycles(program, source);
    known.program = std::make_shared<const Program>(std::move(program));
    return known;
  }
};

TraceBuilder::TraceBuilder() : state_(std::make_unique<State>()) {}
TraceBuilder::~TraceBuilder() = default;

void TraceBuilder::reserve(std::size_t nodes) {
  state_->nodes.reserve(nodes);
  state_->added.reserve(nodes);
}

void TraceBuilder::adopt(std::vector<Node>&& nodes) {
  state_->nodes = std::move(nodes);
  state_->added.resize(state_->nodes.size());
  state_->repeatable = 0;
}

void TraceBuilder::add(const Node& node, const NodeLinks& links) {
  State& state = *state_;
  const AddedNode added{
      .id = node.id,
      .hash = shared_part_hash(node, links),
      .recorded = node.recorded,
      .flops = node.flops.value_or(0),
      .first_dependency = state.dependencies.size(),
      .data_deps = static_cast<std::uint32_t>(links.data_deps.size()),
      .ctrl_deps = static_cast<std::uint32_t>(links.ctrl_deps.size()),
      .partner = node.kind == NodeKind::collective ? links.group.index() : links.peer.index(),
      .kind = node.kind};
  for (const auto ids : {links.data_deps, links.ctrl_deps}) {
    state.dependencies.insert(state.dependencies.end(), ids.begin(), ids.end());
  }
  if (state.count < state.nodes.size()) {
    if (Node& kept = state.nodes[state.count]; &kept != &node) {
      kept = node;  // Reuses the memory of the previous rank's name.
    }
    state.added[state.count] = added;
  } else {
    state.nodes.push_back(node);
    state.added.push_back(added);
  }
  ++state.count;
}

bool TraceBuilder::repeat() {
  State& state = *state_;
  if (state.count >= state.repeatable) {
    return false;
  }
  AddedNode& node = state.added[state.count++];
  const std::size_t first = std::exchange(node.first_dependency, state.dependencies.size());
  for (std::size_t i = first; i < first + node.data_deps + node.ctrl_deps; ++i) {
    state.dependencies.push_back(state.previous_dependencies[i]);
  }
  return true;
}

RankTrace TraceBuilder::finish(const std::string& source) {
  State& state = *state_;
  state.nodes.resize(state.count);
  state.added.resize(state.count);
  RankTrace trace;
  const std::uint64_t hash = state.assign_slots(trace);
  auto entry = state.programs.find(hash);
  if (entry == state.programs.end()) {
    entry = state.programs.emplace(hash, state.build(source)).first;
  }
  KnownProgram& known = entry->second;
  trace.program = known.program;
  trace.recorded = known.recorded.override_for(state.added, known.order, &AddedNode::recorded);
  trace.flops = known.flops.override_for(state.added, known.order, &AddedNode::flops);
  trace.source = source;

  state.dropped_edges += known.dropped_edges;
  state.repeatable = state.nodes.size();
  state.added.resize(state.repeatable);
  state.count = 0;
  std::swap(state.dependencies, state.previous_dependencies);
  state.dependencies.clear();
  return trace;
}

void TraceBuilder::report(Warnings& warnings) const {
  if (state_->dropped_edges > 0) {
    warnings.add(fmt::format("dropped {} on an absent node or on the node itself (first in {})",
                             counted(state_->dropped_edges, "ctrl_deps edge"),
                             state_->first_dropped_edge));
  }
}

}  // namespace rankcast
