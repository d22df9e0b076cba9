#include "engine/network/packet/path_finder.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>

namespace rankcast::packet {

std::uint32_t FiveTuple::hash(std::uint32_t seed) const {
  const auto address = [](DeviceId host) { return 0x0b00'0001U + 256 * host.index(); };
  std::uint32_t state = seed;
  for (const std::uint32_t word :
       {address(from), address(to), source_port | std::uint32_t{destination_port} << 16}) {
    state ^= std::rotl(word * 0xcc9e'2d51U, 15) * 0x1b87'3593U;
    state = std::rotl(state, 13) * 5 + 0xe654'6b64U;
  }
  state ^= 12;  // The length in bytes.
  state = (state ^ state >> 16) * 0x85eb'ca6bU;
  state = (state ^ state >> 13) * 0xc2b2'ae35U;
  return state ^ state >> 16;
}

PathFinder::PathFinder(const PortGraph& graph, Bytes payload, Time tick, std::uint32_t seed)
    : graph_(graph),
      seed_(seed),
      is_down_(graph.size()),
      switch_numbers_(graph.device_names().size(), unreached) {
  for (PortId port = 0; port < graph.size(); ++port) {
    const Socket& socket = graph[port];
    const Time sending = transfer_time(payload, socket.rate) / tick.count() * tick.count();
    link_spans_.push_back({socket.delay + graph[socket.peer].delay + sending, socket.rate});
    if (socket.at_switch && port == graph.first_port(socket.device)) {
      switch_numbers_[socket.device.index()] = static_cast<std::uint32_t>(switches_.size());
      switches_.push_back(socket.device);
      trunks_.emplace_back();
    }
    if (socket.at_switch && graph[socket.peer].at_switch) {
      trunks_.back().push_back(port);
    }
  }
  for (std::vector<PortId>& ports : trunks_) {
    std::ranges::stable_sort(ports, std::greater(),
                             [&](PortId port) { return switch_behind(port); });
  }
  trees_.resize(switches_.size());
}

PathFinder::SearchTree PathFinder::search(std::uint32_t root) const {
  const std::size_t count = switches_.size();
  SearchTree tree{std::vector(count, unreached), std::vector(count, unreached),
                  std::vector<PathSpan>(count)};
  std::vector<std::uint32_t> reached{root};
  tree.distances[root] = 0;
  for (std::uint32_t order = 0; order < reached.size(); ++order) {
    const std::uint32_t at = reached[order];
    tree.orders[at] = order;
    for (const PortId port : trunks_[at]) {
      if (const std::uint32_t next = switch_behind(port);
          tree.distances[next] == unreached && !is_down_[port]) {
        tree.distances[next] = tree.distances[at] + 1;
        tree.spans[next] = tree.spans[at] + link_spans_[graph_[port].peer];
        reached.push_back(next);
      }
    }
  }
  return tree;
}

PathFinder::SearchTree& PathFinder::tree_of(std::uint32_t root) {
  SearchTree& tree = trees_[root];
  if (tree.distances.empty()) {
    tree = search(root);
    tree.spans = {};
    tree.next_ports.resize(switches_.size());
  }
  return tree;
}

std::span<const PortId> PathFinder::next_ports(SearchTree& tree, std::uint32_t at) const {
  std::vector<PortId>& ports = tree.next_ports[at];
  if (ports.empty()) {
    for (const PortId port : trunks_[at]) {
      if (tree.distances[switch_behind(port)] + 1 == tree.distances[at] && !is_down_[port]) {
        ports.push_back(port);
      }
    }
    std::ranges::stable_sort(ports, {},
                             [&](PortId port) { return tree.orders[switch_behind(port)]; });
  }
  return ports;
}

std::optional<std::uint32_t> PathFinder::switches_between(PortId from, PortId to) {
  if (is_down_[from] || is_down_[to]) {
    return std::nullopt;
  }
  if (graph_[from].peer == to) {
    return 0;
  }
  if (switch_behind(from) == unreached || switch_behind(to) == unreached) {
    return std::nullopt;
  }
  const std::uint32_t distance = tree_of(switch_behind(to)).distances[switch_behind(from)];
  return distance == unreached ? std::nullopt : std::optional(distance + 1);
}

void PathFinder::append(PortId from, PortId to, const FiveTuple& tuple,
                        std::vector<PortId>& ports) {
  ports.push_back(from);
  if (graph_[from].peer == to) {
    return;
  }
  const std::uint32_t last = switch_behind(to);
  SearchTree& tree = tree_of(last);
  for (std::uint32_t at = switch_behind(from); at != last; at = switch_behind(ports.back())) {
    const std::span<const PortId> choices = next_ports(tree, at);
    ports.push_back(choices[tuple.hash(switches_[at].index() + seed_) % choices.size()]);
  }
  ports.push_back(graph_[to].peer);
}

PathSpan PathFinder::span_of(std::span<const PortId> ports) const {
  PathSpan span;
  for (const PortId port : ports) {
    span = span + link_spans_[port];
  }
  return span;
}

LongestPaths PathFinder::longest_paths() const {
  LongestPaths longest;
  const auto consider = [&](PathSpan span) {
    longest = {std::max(longest.round_trip, span.round_trip),
               std::max(longest.window, span.window())};
  };
  // By switch: how many hosts hang on it by each kind of cable.
  std::map<std::uint32_t, std::map<PathSpan, std::uint32_t>> edges;
  for (PortId port = 0; port < graph_.size(); ++port) {
    if (!graph_[port].at_switch && switch_behind(port) == unreached) {
      consider(link_spans_[port]);
    } else if (!graph_[port].at_switch) {
      ++edges[switch_behind(port)][link_spans_[port]];
    }
  }
  for (const auto& [root, last_links] : edges) {
    const SearchTree tree = search(root);
    for (const auto& [other, first_links] : edges) {
      for (const auto& [first, hosts] : first_links) {
        for (const auto& last : last_links) {
          const bool is_one_host = other == root && first == last.first && hosts == 1;
          if (tree.distances[other] != unreached && !is_one_host) {
            consider(first + tree.spans[other] + last.first);
          }
        }
      }
    }
  }
  return longest;
}

void PathFinder::set_down(PortId port, bool is_down) {
  if (is_down_[port] != is_down) {
    is_down_[port] = is_down;
    trees_.assign(switches_.size(), {});
  }
}

}  // namespace rankcast::packet
