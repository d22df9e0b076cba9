#include "plan/formats/chakra/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"
#include "base/units.h"
#include "workload/rank_files.h"

namespace rankcast::chakra_plan {
namespace {

std::string node_place(const std::string& path, const EtNode& node) {
  return fmt::format("{}: node {}", path, node.id);
}

std::optional<std::int64_t> bounded(const std::string& path, const EtNode& node,
                                    std::string_view name, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> value = find_integer(node.attributes, name);
  if (value && (*value < least || *value > most)) {
    refuse(node_place(path, node), fmt::format("{} is {}", name, *value),
           fmt::format("give a value from {} to {}, and check that no rank's file is missing",
                       least, most));
  }
  return value;
}

Task task_of(const std::string& path, const EtNode& node, std::uint32_t ranks) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 50;
  constexpr std::uint64_t longest_micros = time_limit.count() / microseconds(1).count();
  Task task{.id = node.id,
            .type = node.type,
            .duration_micros = std::min(node.duration_micros, longest_micros)};
  if (node.type == EtNodeType::compute) {
    return task;
  }
  if (node.type != EtNodeType::send && node.type != EtNodeType::receive) {
    refuse(node_place(path, node),
           "a plan holds only send, receive and compute nodes, and this is none of them",
           "give a plan here, not a workload");
  }
  const char* peer_key = node.type == EtNodeType::send ? "comm_dst" : "comm_src";
  const std::optional<std::int64_t> peer = bounded(path, node, peer_key, 0, ranks - 1);
  task.bytes = bounded(path, node, "comm_size", 0, most_bytes);
  task.chunks = bounded(path, node, "msg_chunk_cnt", 1, 0x7fff'ffff);
  if (!peer || (!task.bytes && !task.chunks)) {
    refuse(node_place(path, node),
           fmt::format("it has no {}", peer ? "comm_size or msg_chunk_cnt" : peer_key),
           "add the attribute");
  }
  task.peer = *peer;
  task.empty = find_integer(node.attributes, "rankcast_empty").value_or(0) != 0;
  task.tag = find_integer(node.attributes, "comm_tag").value_or(0);
  return task;
}

/// By node: the positions of its parents in the file.
std::vector<std::set<std::uint32_t>> parents_in(const std::string& path, const EtFile& file) {
  std::map<std::uint64_t, std::uint32_t> position_of;
  for (const EtNode& node : file.nodes) {
    if (!position_of.try_emplace(node.id, position_of.size()).second) {
      refuse(node_place(path, node), "two nodes have this id", "give each node its own");
    }
  }
  std::vector<std::set<std::uint32_t>> parents;
  for (const EtNode& node : file.nodes) {
    std::set<std::uint32_t>& own = parents.emplace_back();
    for (const auto* list : {&node.data_deps, &node.ctrl_deps}) {
      for (const std::uint64_t id : *list) {
        if (!position_of.contains(id)) {
          report_wrong(node_place(path, node),
                       fmt::format("it depends on node {}, which does not exist", id),
                       "correct the plan");
        }
        own.insert(position_of[id]);
      }
    }
  }
  return parents;
}

/// Of the nodes that are ready, the lowest id comes first.
std::vector<std::uint32_t> order_of(const std::string& path, const EtFile& file,
                                    const std::vector<std::set<std::uint32_t>>& parents) {
  std::vector<std::vector<std::uint32_t>> children(parents.size());
  std::vector<std::size_t> unmet;
  std::set<std::pair<std::uint64_t, std::uint32_t>> ready;
  for (std::uint32_t node = 0; node < parents.size(); ++node) {
    std::ranges::for_each(parents[node],
                          [&](std::uint32_t parent) { children[parent].push_back(node); });
    if (unmet.emplace_back(parents[node].size()) == 0) {
      ready.emplace(file.nodes[node].id, node);
    }
  }
  std::vector<std::uint32_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value().second);
    for (const std::uint32_t child : children[order.back()]) {
      if (--unmet[child] == 0) {
        ready.emplace(file.nodes[child].id, child);
      }
    }
  }
  if (order.size() != parents.size()) {
    const auto stuck =
        std::ranges::find_if(unmet, [](std::size_t count) { return count > 0; }) - unmet.begin();
    report_wrong(node_place(path, file.nodes[stuck]),
                 "deadlock: it lies on or behind a cycle of dependencies", "correct the plan");
  }
  return order;
}

RankGraph graph_of(const std::string& path, const EtFile& file, std::uint32_t ranks) {
  const std::vector<std::set<std::uint32_t>> parents = parents_in(path, file);
  RankGraph graph{path};
  std::vector<std::uint32_t> task_of_node(parents.size());
  std::vector<std::uint32_t> tails;  // By chain.
  for (const std::uint32_t node : order_of(path, file, parents)) {
    Task task = task_of(path, file.nodes[node], ranks);
    task.chain = tails.size();
    for (const std::uint32_t parent : parents[node]) {
      const Task& before = graph.tasks[task.parents.emplace_back(task_of_node[parent])];
      if (tails[before.chain] == task_of_node[parent]) {
        task.chain = before.chain;
        task.position = before.position + 1;
      }
    }
    tails.resize(std::max<std::size_t>(tails.size(), task.chain + 1));
    tails[task.chain] = task_of_node[node] = graph.tasks.size();
    graph.tasks.push_back(std::move(task));
  }
  graph.chains = tails.size();
  return graph;
}

}  // namespace

Graph read_graph(const std::string& path) {
  const RankFiles files = find_rank_files(path);
  if (files.first_rank != 0) {
    refuse(path, fmt::format("there is a file for rank {} alone", files.first_rank),
           "a plan needs one for each rank");
  }
  Graph graph{files.name};
  for (const std::string& rank_path : files.paths) {
    EtFile file = parse_et(read_file(rank_path), rank_path);
    for (const EtNode& node : file.nodes) {
      const auto total = bounded(rank_path, node, "total_chunk_cnt", 1, 0x7fff'ffff);
      graph.total_chunks = total ? total : graph.total_chunks;
    }
    graph.ranks.push_back(graph_of(rank_path, file, files.paths.size()));
    if (graph.ranks.size() == 1) {
      graph.metadata = std::move(file.attributes);
    }
  }
  return graph;
}

}  // namespace rankcast::chakra_plan
