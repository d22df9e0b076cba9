#include "engine/contract/deadlock.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "base/ranges.h"
#include "base/text.h"

namespace rankcast {
namespace {

std::string name_ranks(const std::vector<Rank>& ranks) {
  constexpr std::size_t most_runs = 6;
  return named_ranges("rank", ranks, most_runs);
}

std::string name_stalled_node(const Node& node) {
  const std::string size = node.bytes ? fmt::format(" of {} bytes", node.bytes->count()) : "";
  const std::string what =
      node.kind == NodeKind::collective
          ? fmt::format("{}{}", name_of(node.collective), size)
          : fmt::format("{}{}, tag {}", node.kind == NodeKind::send ? "send" : "receive", size,
                        node.tag);
  return fmt::format("node {}{} ({})", node.id, node.name.empty() ? "" : " " + quote(node.name),
                     what);
}

std::string describe_stall(const Stall& stall) {
  const std::string start = fmt::format(
      "{} {} in {}{}", name_ranks(stall.waiting), stall.waiting.size() == 1 ? "waits" : "wait",
      name_stalled_node(*stall.node), stall.group.empty() ? "" : " of group " + quote(stall.group));
  return stall.awaited.empty() ? start + ", whose plan hangs at this size"
                               : fmt::format("{} for {}", start, name_ranks(stall.awaited));
}

/// Follows the waits from the first stall. Returns the cycle that they lead into, or else the
/// chain to a rank that waits for nobody.
std::vector<std::size_t> follow_waits(const std::vector<Stall>& stalls) {
  std::map<Rank, std::size_t> first_stall;
  for (std::size_t i = 0; i < stalls.size(); ++i) {
    for (const Rank rank : stalls[i].waiting) {
      first_stall.emplace(rank, i);
    }
  }
  std::vector<std::size_t> chain;
  std::vector<bool> seen(stalls.size());
  for (std::size_t next = 0; next < stalls.size();) {
    if (seen[next]) {
      chain.erase(chain.begin(), std::find(chain.begin(), chain.end(), next));
      break;
    }
    seen[next] = true;
    chain.push_back(next);
    const auto& awaited = stalls[next].awaited;
    const auto found = awaited.empty() ? first_stall.end() : first_stall.find(awaited.front());
    next = found == first_stall.end() ? stalls.size() : found->second;
  }
  return chain;
}

}  // namespace

void report_deadlock(std::vector<Stall> stalls) {
  for (Stall& stall : stalls) {
    std::sort(stall.waiting.begin(), stall.waiting.end());
    std::sort(stall.awaited.begin(), stall.awaited.end());
  }
  std::sort(stalls.begin(), stalls.end(), [](const Stall& a, const Stall& b) {
    return std::tie(a.waiting, a.node->id) < std::tie(b.waiting, b.node->id);
  });
  std::vector<std::size_t> shown = follow_waits(stalls);
  constexpr std::size_t most_lines = 12;
  shown.resize(std::min(shown.size(), most_lines));
  for (std::size_t i = 0; i < stalls.size() && shown.size() < most_lines; ++i) {
    if (std::find(shown.begin(), shown.end(), i) == shown.end()) {
      shown.push_back(i);
    }
  }
  std::string problem = "deadlock:";
  for (const std::size_t i : shown) {
    problem += "\n  " + describe_stall(stalls[i]);
  }
  if (shown.size() < stalls.size()) {
    problem += fmt::format("\n  and {} more", stalls.size() - shown.size());
  }
  report_wrong("", problem,
               "give each of these nodes its counterpart on the awaited ranks, and order the "
               "dependencies and streams so that all ranks can reach them in the same order");
}

void report_cyclic_program(Rank rank) {
  report_wrong(fmt::format("rank {}", rank.index()),
               "deadlock: its dependencies and its stream order form a cycle",
               "launch each node of a stream after the nodes that it depends on");
}

void report_crossed_collectives(const std::string& group, Rank first_rank, const Node& first,
                                Rank second_rank, const Node& second) {
  report_wrong(
      "group " + quote(group),
      fmt::format("rank {} starts {} where rank {} starts {}", first_rank.index(),
                  name_stalled_node(first), second_rank.index(), name_stalled_node(second)),
      "without rendezvous, members must start their collectives in the same order; add "
      "dependencies between them, or use `rankcast run`, which pairs them by node id");
}

}  // namespace rankcast
