#include "workload/trace_builder.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/huge_pages.h"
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
  std::uint32_t first_dependency = 0;  ///< Data dependencies come first, then control ones.
  std::uint32_t data_deps = 0;
  std::uint32_t ctrl_deps = 0;
  std::uint32_t partner = 0;  ///< A group or a peer.
  std::uint32_t slot = 0;
  NodeKind kind = NodeKind::compute;
  bool has_launch_order = false;
};

/// What a node is compared by with those of other ranks.
struct ComparedNode {
  std::uint64_t hash = 0;
  Time recorded;
  double flops = 0;
};

/// A value for each node, in the order added, that a rank may hold in place of its program's.
template <typename Value>
struct Overridable {
  std::vector<Value> of_program;
  std::shared_ptr<const std::vector<Value>> latest;

  /// Null if the program's values serve. Equal neighbours share one vector.
  std::shared_ptr<const std::vector<Value>> override_for(std::span<const ComparedNode> added,
                                                         std::span<const std::uint32_t> order,
                                                         Value ComparedNode::* field) {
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

  /// `id_at` gives the ids, which ascend strictly.
  template <typename IdAt>
  IdIndex(std::size_t count, const IdAt& id_at) : first_(count > 0 ? id_at(0) : 0) {
    constexpr std::uint64_t sparsest_table = 16;
    const std::uint64_t span = count > 0 ? id_at(count - 1) - first_ : 0;
    if (count == 0 || span == count - 1) {
      consecutive_ = count;
    } else if (span < sparsest_table * count) {
      table_.assign(span + 1, absent);
      for (std::uint32_t i = 0; i < count; ++i) {
        table_[id_at(i) - first_] = i;
      }
    } else {
      ids_.resize(count);
      for (std::size_t i = 0; i < count; ++i) {
        ids_[i] = id_at(i);
      }
    }
  }

  [[nodiscard]] std::uint32_t find(std::uint64_t id) const {
    if (id - first_ < consecutive_) {
      return static_cast<std::uint32_t>(id - first_);
    }
    if (id - first_ < table_.size()) {
      return table_[id - first_];
    }
    const auto found = std::ranges::lower_bound(ids_, id);
    return found != ids_.end() && *found == id ? static_cast<std::uint32_t>(found - ids_.begin())
                                               : absent;
  }

 private:
  std::uint64_t first_;
  // One of these is used, by how sparse the ids are.
  std::size_t consecutive_ = 0;
  std::vector<std::uint32_t> table_;
  std::vector<std::uint64_t> ids_;
};

/// Sets items[position], which may be one past the end.
template <typename Item>
void put_at(std::vector<Item>& items, std::size_t position, const Item& item) {
  if (position == items.size()) {
    items.push_back(item);
  } else if (&items[position] != &item) {
    items[position] = item;
  }
}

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
  std::vector<ComparedNode> compared;  ///< Empty if there is only one rank.
  bool is_only_rank = false;
  std::size_t count = 0;
  std::size_t repeatable = 0;
  std::vector<std::uint64_t> dependencies;
  std::vector<std::uint64_t> previous_dependencies;

  std::unordered_map<std::uint64_t, KnownProgram> programs;
  std::int64_t dropped_edges = 0;
  std::string first_dropped_edge;

  void assign_slots(RankTrace& trace) {
    SlotNumbers groups;
    SlotNumbers peers;
    for (AddedNode& node : added) {
      if (node.kind == NodeKind::collective) {
        node.slot = slot_for(node.partner, groups, trace.groups);
      } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
        node.slot = slot_for(node.partner, peers, trace.peers);
      }
    }
  }

  [[nodiscard]] std::uint64_t program_hash() const {
    std::uint64_t hash = count;
    for (std::size_t i = 0; i < count; ++i) {
      hash = mix_bits(hash + compared[i].hash) + added[i].slot;
    }
    return hash;
  }

  void sort_by_id(std::vector<std::uint32_t>& order, const std::string& source) const {
    const auto id_of = [&](std::uint32_t i) { return added[i].id; };
    std::ranges::stable_sort(order, {}, id_of);
    if (const auto twice = std::ranges::adjacent_find(order, {}, id_of); twice != order.end()) {
      report_wrong(source,
                   fmt::format("id {} occurs twice, in nodes {} and {}", id_of(*twice),
                               quote(nodes[twice[0]].name), quote(nodes[twice[1]].name)),
                   "give each node of a rank its own id");
    }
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
    if (std::adjacent_find(own, edges.end(), std::greater_equal()) != edges.end()) {
      std::sort(own, edges.end());
      edges.erase(std::unique(own, edges.end()), edges.end());
    }
    program.first_dependency.push_back(static_cast<std::uint32_t>(edges.size()));
    return dropped;
  }

  /// Takes the nodes.
  KnownProgram build(const std::string& source) {
    KnownProgram known;
    known.order.resize(count);
    std::iota(known.order.begin(), known.order.end(), 0);
    const bool is_in_order =
        std::ranges::adjacent_find(added, std::greater_equal(), &AddedNode::id) == added.end();
    if (!is_in_order) {
      sort_by_id(known.order, source);
    }
    const IdIndex index(count, [&](std::size_t i) { return added[known.order[i]].id; });
    Program program;
    reserve_large(program.first_dependency, count + 1);
    reserve_large(program.dependencies, dependencies.size());
    // Most traces wait only for lower ids, which spares another pass over the nodes.
    bool may_have_cycle = false;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t position = known.order[i];
      if (added[position].slot != 0) {
        nodes[position].slot = added[position].slot;
      }
      known.dropped_edges += link(position, index, program, source);
      const auto waits_for = program.dependencies_of(i);
      may_have_cycle = may_have_cycle || added[position].has_launch_order ||
                       (!waits_for.empty() && waits_for.back() >= i);
    }
    program.nodes = std::exchange(nodes, {});
    if (!is_in_order) {
      permute_nodes(program.nodes, known.order);
    }
    if (program.nodes.capacity() > count + count / 4) {
      program.nodes.shrink_to_fit();
    }
    if (may_have_cycle) {
      refuse_cycles(program, source);
    }
    known.program = std::make_shared<const Program>(std::move(program));
    return known;
  }

  KnownProgram& find_or_build(const std::string& source) {
    const std::uint64_t hash = program_hash();
    const auto known = programs.find(hash);
    return (known != programs.end() ? known : programs.emplace(hash, build(source)).first)->second;
  }
};

TraceBuilder::TraceBuilder() : state_(std::make_unique<State>()) {}
TraceBuilder::~TraceBuilder() = default;

void TraceBuilder::expect_one_rank() { state_->is_only_rank = true; }

void TraceBuilder::reserve(std::size_t nodes) {
  constexpr std::size_t usual_dependencies = 2;
  reserve_large(state_->nodes, nodes);
  reserve_large(state_->added, nodes);
  reserve_large(state_->compared, state_->is_only_rank ? 0 : nodes);
  reserve_large(state_->dependencies, usual_dependencies * nodes);
}

void TraceBuilder::adopt(std::vector<Node>&& nodes) {
  state_->nodes = std::move(nodes);
  state_->repeatable = 0;
}

Node& TraceBuilder::next_node() {
  if (state_->count == state_->nodes.size()) {
    return state_->nodes.emplace_back();
  }
  Node& node = state_->nodes[state_->count];
  node.name.clear();
  node = {.name = std::move(node.name)};  // Keeps the memory of the previous rank's name.
  return node;
}

void TraceBuilder::add(const Node& node, const NodeLinks& links) {
  State& state = *state_;
  const std::size_t position = state.count++;
  put_at(state.added, position,
         {.id = node.id,
          .first_dependency = static_cast<std::uint32_t>(state.dependencies.size()),
          .data_deps = static_cast<std::uint32_t>(links.data_deps.size()),
          .ctrl_deps = static_cast<std::uint32_t>(links.ctrl_deps.size()),
          .partner = node.kind == NodeKind::collective ? links.group.index() : links.peer.index(),
          .kind = node.kind,
          .has_launch_order = node.launch_order != 0});
  if (!state.is_only_rank) {
    put_at(state.compared, position,
           {shared_part_hash(node, links), node.recorded, node.flops.value_or(0)});
  }
  for (const std::uint64_t id : links.data_deps) {
    state.dependencies.push_back(id);
  }
  for (const std::uint64_t id : links.ctrl_deps) {
    state.dependencies.push_back(id);
  }
  put_at(state.nodes, position, node);
  if (node.slot != 0) {
    state.nodes[position].slot = 0;
  }
}

bool TraceBuilder::repeat() {
  State& state = *state_;
  if (state.count >= state.repeatable) {
    return false;
  }
  AddedNode& node = state.added[state.count++];
  const std::size_t first =
      std::exchange(node.first_dependency, static_cast<std::uint32_t>(state.dependencies.size()));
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
  state.compared.resize(state.is_only_rank ? 0 : state.count);
  state.assign_slots(trace);
  KnownProgram unshared;
  KnownProgram& known = std::exchange(state.is_only_rank, false) ? unshared = state.build(source)
                                                                 : state.find_or_build(source);
  trace.program = known.program;
  trace.recorded =
      known.recorded.override_for(state.compared, known.order, &ComparedNode::recorded);
  trace.flops = known.flops.override_for(state.compared, known.order, &ComparedNode::flops);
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
