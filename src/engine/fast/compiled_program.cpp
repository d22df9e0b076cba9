#include "engine/fast/compiled_program.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/event/event.h"
#include "workload/streams.h"

namespace rankcast::engine {
namespace {

template <typename Value>
std::vector<std::uint32_t> first_equal_slots(const std::vector<Value>& values) {
  constexpr std::size_t most_to_search = 16;
  std::map<Value, std::uint32_t> first;
  std::vector<std::uint32_t> slots;
  slots.reserve(values.size());
  for (const Value value : values) {
    slots.push_back(values.size() <= most_to_search
                        ? std::ranges::find(values, value) - values.begin()
                        : first.try_emplace(value, slots.size()).first->second);
  }
  return slots;
}

Queue queue_of(const Node& node, const Rules& rules) {
  const bool one_slot = rules.one_communication_slot;
  if (node.kind == NodeKind::collective && !rules.rendezvous) {
    return Queue::communication;
  }
  if (node.kind == NodeKind::compute) {
    if (node.stream && !one_slot) {
      return Queue::unqueued;
    }
    return node.on_cpu ? Queue::cpu : Queue::compute;
  }
  const bool needs_slot = node.kind != NodeKind::receive && node.kind != NodeKind::marker;
  return one_slot && needs_slot ? Queue::communication : Queue::unqueued;
}

/// Drops a parent that another parent depends on. Most joins in training steps are of this sort.
void drop_implied_parents(const Program& program, std::vector<std::uint32_t>& parents) {
  constexpr std::size_t most_to_search = 8;
  if (parents.size() < 2 || parents.size() > most_to_search) {
    return;
  }
  const std::vector<std::uint32_t> all = parents;
  std::erase_if(parents, [&](std::uint32_t parent) {
    return std::ranges::any_of(all, [&](std::uint32_t other) {
      const auto theirs = program.dependencies_of(other);
      return theirs.size() <= most_to_search && std::ranges::find(theirs, parent) != theirs.end();
    });
  });
}

void link_successors(CompiledProgram& compiled, bool use_streams) {
  const Program& program = *compiled.source;
  const auto count = static_cast<std::uint32_t>(program.nodes.size());
  const auto before =
      use_streams ? stream_predecessors(program) : std::vector(count, no_predecessor);
  std::vector<std::pair<std::uint32_t, Successor>> edges;
  std::vector<std::uint32_t> parents;
  for (std::uint32_t node = 0; node < count; ++node) {
    const auto listed = program.dependencies_of(node);
    parents.assign(listed.begin(), listed.end());
    if (before[node] != no_predecessor &&
        std::ranges::find(parents, before[node]) == parents.end()) {
      parents.push_back(before[node]);
    }
    drop_implied_parents(program, parents);
    Successor successor{.node = node};
    if (parents.empty()) {
      compiled.roots.push_back(node);
    } else if (parents.size() > 1) {
      successor.join = static_cast<std::uint32_t>(compiled.join_counts.size());
      compiled.join_counts.push_back(static_cast<std::uint32_t>(parents.size()));
    }
    for (const std::uint32_t parent : parents) {
      edges.emplace_back(parent, successor);
      ++compiled.nodes[parent].end_successor;
    }
  }
  std::uint32_t total = 0;
  for (CompiledNode& node : compiled.nodes) {
    node.first_successor = total;
    total += std::exchange(node.end_successor, total);
  }
  compiled.successors.resize(total);
  for (const auto& [parent, successor] : edges) {
    compiled.successors[compiled.nodes[parent].end_successor++] = successor;
  }
}

void number_communication(CompiledProgram& compiled, const std::vector<std::uint32_t>& groups,
                          const std::vector<std::uint32_t>& peers) {
  compiled.collectives_in_slot.assign(groups.size(), 0);
  std::map<std::tuple<std::uint32_t, std::int64_t, bool>, std::uint32_t> mailbox_of;
  for (std::size_t i = 0; i < compiled.nodes.size(); ++i) {
    const Node& node = compiled.source->nodes[i];
    CompiledNode& numbered = compiled.nodes[i];
    if (node.kind == NodeKind::collective) {
      numbered.sequence = groups.at(node.slot);
      numbered.position = compiled.collectives_in_slot[numbered.sequence]++;
    } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      const Mailbox mailbox{peers.at(node.slot), node.tag, node.kind == NodeKind::send};
      const auto [entry, added] = mailbox_of.try_emplace(
          {mailbox.peer_slot, mailbox.tag, mailbox.sends}, compiled.mailboxes.size());
      if (added) {
        compiled.mailboxes.push_back(mailbox);
      }
      numbered.sequence = entry->second;
      numbered.position = compiled.mailboxes[numbered.sequence].length++;
    }
  }
}

}  // namespace

const CompiledProgram& ProgramCompiler::compile(const RankProgram& rank_program) {
  const auto [entry, added] =
      compiled_.try_emplace({rank_program.program.get(), first_equal_slots(rank_program.groups),
                             first_equal_slots(rank_program.peers)});
  CompiledProgram& compiled = entry->second;
  if (!added) {
    return compiled;
  }
  if (rank_program.program->nodes.size() >= event_detail_limit) {
    refuse("", "a rank has 2^28 nodes or more", "simulate fewer steps at a time");
  }
  compiled.source = rank_program.program;
  compiled.nodes.reserve(rank_program.program->nodes.size());
  for (const Node& node : rank_program.program->nodes) {
    compiled.nodes.push_back({.id = node.id,
                              .priority = rules_.one_communication_slot ? 0 : node.priority,
                              .kind = node.kind,
                              .queue = queue_of(node, rules_),
                              .on_cpu = node.on_cpu});
  }
  link_successors(compiled, !rules_.one_communication_slot);
  number_communication(compiled, std::get<1>(entry->first), std::get<2>(entry->first));
  return compiled;
}

}  // namespace rankcast::engine
