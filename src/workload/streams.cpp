#include "workload/streams.h"

#include <algorithm>
#include <tuple>

namespace rankcast {

std::vector<std::uint32_t> stream_predecessors(const Program& program) {
  std::vector<std::tuple<bool, std::int64_t, std::int64_t, std::uint32_t>> launches;
  for (std::uint32_t i = 0; i < program.nodes.size(); ++i) {
    if (const Node& node = program.nodes[i]; node.stream) {
      launches.emplace_back(node.on_cpu, *node.stream, node.launch_order, i);
    }
  }
  std::sort(launches.begin(), launches.end());
  std::vector<std::uint32_t> predecessors(program.nodes.size(), no_predecessor);
  for (std::size_t i = 1; i < launches.size(); ++i) {
    const auto& [on_cpu, stream, order, node] = launches[i];
    if (on_cpu == std::get<0>(launches[i - 1]) && stream == std::get<1>(launches[i - 1])) {
      predecessors[node] = std::get<3>(launches[i - 1]);
    }
  }
  return predecessors;
}

}  // namespace rankcast
