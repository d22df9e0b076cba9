#include "workload/cycles.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "workload/describe.h"
#include "workload/streams.h"

namespace rankcast {
namespace {

/// True of most traces, and much cheaper than a search.
bool runs_in_id_order(const Program& program) {
  std::int64_t launched = std::numeric_limits<std::int64_t>::min();
  for (std::uint32_t i = 0; i < program.nodes.size(); ++i) {
    const Node& node = program.nodes[i];
    if (node.stream && node.launch_order < std::exchange(launched, node.launch_order)) {
      return false;
    }
    if (std::ranges::any_of(program.dependencies_of(i), [&](auto other) { return other >= i; })) {
      return false;
    }
  }
  return true;
}

/// A node on the search path. Its edges are its dependencies, then its stream predecessor.
struct Visit {
  std::uint32_t node = 0;
  std::uint32_t edges_taken = 0;
};

[[noreturn]] void report_cycle(const Program& program, std::span<const Visit> cycle,
                               const std::string& source) {
  constexpr std::size_t most_shown = 12;
  std::string text = fmt::format("a dependency cycle of {}:", counted(std::ssize(cycle), "node"));
  bool through_stream = false;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    const Node& node = program.nodes[cycle[i].node];
    const std::string next = describe_node(program.nodes[cycle[(i + 1) % cycle.size()].node]);
    const bool by_stream = cycle[i].edges_taken > program.dependencies_of(cycle[i].node).size();
    through_stream = through_stream || by_stream;
    if (i < most_shown || i + 1 == cycle.size()) {
      text += by_stream ? fmt::format("\n  {} follows {} on stream {}", describe_node(node), next,
                                      *node.stream)
                        : fmt::format("\n  {} depends on {}", describe_node(node), next);
    } else if (i == most_shown) {
      text += "\n  ...";
    }
  }
  report_wrong(source, text,
               through_stream ? "remove a dependency, or number each stream's nodes in launch order"
                              : "remove one of these dependencies");
}

}  // namespace

void refuse_cycles(const Program& program, const std::string& source) {
  if (runs_in_id_order(program)) {
    return;
  }
  enum class Mark : std::uint8_t { unseen, on_path, done };
  const std::vector<std::uint32_t> predecessors = stream_predecessors(program);
  std::vector<Mark> marks(program.nodes.size(), Mark::unseen);
  std::vector<Visit> path;
  const auto enter = [&](std::uint32_t node) {
    if (marks[node] == Mark::on_path) {
      report_cycle(program, {std::ranges::find(path, node, &Visit::node), path.end()}, source);
    }
    if (marks[node] == Mark::unseen) {
      marks[node] = Mark::on_path;
      path.push_back({node, 0});
    }
  };
  for (std::uint32_t start = 0; start < program.nodes.size(); ++start) {
    for (enter(start); !path.empty();) {
      const std::uint32_t node = path.back().node;
      const auto dependencies = program.dependencies_of(node);
      const std::uint32_t edge = path.back().edges_taken++;
      if (edge < dependencies.size()) {
        enter(dependencies[edge]);
      } else if (edge == dependencies.size() && predecessors[node] != no_predecessor) {
        enter(predecessors[node]);
      } else {
        marks[node] = Mark::done;
        path.pop_back();
      }
    }
  }
}

}  // namespace rankcast
