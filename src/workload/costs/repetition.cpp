#include "workload/costs/repetition.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/machine.h"
#include "base/text.h"

namespace rankcast {
namespace {

/// The nodes that no other waits for.
std::vector<std::uint32_t> last_nodes_of(const Program& program) {
  std::vector<bool> is_awaited(program.nodes.size());
  for (const std::uint32_t parent : program.dependencies) {
    is_awaited[parent] = true;
  }
  std::vector<std::uint32_t> last;
  for (std::uint32_t node = 0; node < is_awaited.size(); ++node) {
    if (!is_awaited[node]) {
      last.push_back(node);
    }
  }
  return last;
}

/// A marker stands between each two copies. Later copies take the ids after the first one's.
Program repeated(const Program& once, std::uint32_t times) {
  Program program = once;
  const std::vector<std::uint32_t> last_nodes = last_nodes_of(once);
  const auto [lowest, highest] = std::ranges::minmax_element(once.nodes, {}, &Node::launch_order);
  const std::int64_t launches = highest->launch_order - lowest->launch_order + 1;
  std::uint64_t id = once.nodes.back().id;
  std::vector<std::uint32_t> parents;
  program.nodes.reserve((once.nodes.size() + 1) * times);
  for (std::uint32_t copy = 1, first = 0; copy < times; ++copy) {
    parents = last_nodes;
    std::ranges::for_each(parents, [&](std::uint32_t& parent) { parent += first; });
    const std::uint32_t marker =
        program.append({.id = ++id, .name = "next step", .kind = NodeKind::marker}, parents);
    first = marker + 1;
    for (std::uint32_t index = 0; index < once.nodes.size(); ++index) {
      const std::span<const std::uint32_t> own = once.dependencies_of(index);
      parents.assign(own.empty() ? 1 : 0, marker);
      for (const std::uint32_t parent : own) {
        parents.push_back(first + parent);
      }
      Node node = once.nodes[index];
      node.id = ++id;
      node.launch_order += launches * copy;
      program.append(std::move(node), parents);
    }
  }
  return program;
}

std::vector<Time> repeated(const std::vector<Time>& once, std::uint32_t times) {
  std::vector<Time> costs = once;
  for (std::uint32_t copy = 1; copy < times; ++copy) {
    costs.push_back(no_time);
    costs.insert(costs.end(), once.begin(), once.end());
  }
  return costs;
}

}  // namespace

void repeat_rank_programs(std::span<RankProgram> rank_programs, std::uint32_t times,
                          const std::string& place) {
  if (times == 1) {
    return;
  }
  // The keys keep the originals alive, so that their addresses stay their own.
  std::map<std::shared_ptr<const Program>, std::shared_ptr<const Program>> programs;
  std::map<std::shared_ptr<const std::vector<Time>>, std::shared_ptr<const std::vector<Time>>>
      costs;
  double nodes = 0;
  for (const RankProgram& rank_program : rank_programs) {
    if (programs.try_emplace(rank_program.program).second) {
      nodes += static_cast<double>(rank_program.program->nodes.size()) * times;
    }
  }
  constexpr double most_nodes = 1 << 28;  // An event has as many bits for a node.
  if (nodes >
      std::min(most_nodes, static_cast<double>(machine_memory().count()) / (3 * sizeof(Node)))) {
    refuse(place,
           fmt::format("{} make {}, which is more than this machine's memory holds",
                       counted(times, "repeat"), counted(static_cast<std::int64_t>(nodes), "node")),
           "repeat the step only as often as it takes to overlap the other jobs");
  }
  for (RankProgram& rank_program : rank_programs) {
    if (rank_program.program->nodes.empty()) {
      continue;
    }
    std::shared_ptr<const Program>& program = programs[rank_program.program];
    if (!program) {
      program = std::make_shared<const Program>(repeated(*rank_program.program, times));
    }
    std::shared_ptr<const std::vector<Time>>& own_costs = costs[rank_program.costs];
    if (!own_costs) {
      own_costs = std::make_shared<const std::vector<Time>>(repeated(*rank_program.costs, times));
    }
    rank_program.program = program;
    rank_program.costs = own_costs;
  }
}

}  // namespace rankcast
