#include "api/workload/workload_summary.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "workload/traffic.h"

namespace rankcast {
namespace {

void count_nodes_by_kind(const Workload& workload, CheckResult& result) {
  static constexpr std::array<const char*, 7> names{
      "gpu_compute", "collective", "send", "receive", "memory_load", "memory_store", "marker"};
  std::map<const Program*, std::int64_t> ranks_of;
  for (const RankTrace& trace : workload.ranks) {
    ++ranks_of[trace.program.get()];
  }
  result.programs = std::ssize(ranks_of);
  for (const auto& [program, ranks] : ranks_of) {
    for (const Node& node : program->nodes) {
      result.nodes[node.on_cpu ? "cpu_compute" : names[static_cast<std::size_t>(node.kind)]] +=
          ranks;
    }
  }
}

void count_groups_by_size(const Workload& workload, const std::vector<bool>& is_used,
                          CheckResult& result) {
  constexpr std::size_t most_names = 4;
  std::map<std::uint32_t, GroupSizeCount> by_size;
  for (std::size_t i = 0; i < workload.groups.size(); ++i) {
    if (const Group& group = workload.groups[i]; is_used[i]) {
      GroupSizeCount& count = by_size[group.members.size()];
      count.members = static_cast<std::uint32_t>(group.members.size());
      ++count.groups;
      if (count.first_names.size() < most_names) {
        count.first_names.push_back(group.name);
      }
    }
  }
  for (auto& entry : by_size) {
    result.groups.push_back(std::move(entry.second));
  }
}

void add_to_total(TrafficTotal& total, const Node& node, std::int64_t times) {
  if (node.bytes) {
    const std::int64_t bytes = node.bytes->count();
    total.least_bytes =
        total.calls == total.unsized_calls ? bytes : std::min(total.least_bytes, bytes);
    total.most_bytes = std::max(total.most_bytes, bytes);
    total.total_bytes += static_cast<double>(bytes) * static_cast<double>(times);
  } else {
    total.unsized_calls += times;
  }
  total.calls += times;
}

}  // namespace

void summarize_workload(const Workload& workload, CheckResult& result) {
  result.workload = workload.name;
  result.workload_format = workload.format;
  result.ranks = static_cast<std::uint32_t>(workload.ranks.size());
  count_nodes_by_kind(workload, result);

  TrafficCache cache;
  std::vector<bool> is_used(workload.groups.size());
  std::map<std::pair<const Exchange*, std::size_t>, std::size_t> positions;
  std::vector<std::tuple<const Exchange*, std::size_t, std::int64_t>> uses;
  const auto use = [&](const Exchange& exchange, std::size_t members) {
    const auto [entry, is_new] = positions.try_emplace({&exchange, members}, uses.size());
    if (is_new) {
      uses.emplace_back(&exchange, members, 0);
    }
    ++std::get<2>(uses[entry->second]);
  };
  for (const RankTrace& trace : workload.ranks) {
    const Traffic& traffic = cache.of(trace);
    for (std::size_t slot = 0; slot < trace.groups.size(); ++slot) {
      if (const auto id = trace.groups[slot].index();
          !traffic.collectives[slot].nodes.empty() && !is_used[id]) {
        is_used[id] = true;
        use(traffic.collectives[slot], workload.groups[id].members.size());
      }
    }
    std::ranges::for_each(traffic.sends, [&](const Exchange& sends) { use(sends, 2); });
  }
  count_groups_by_size(workload, is_used, result);

  std::map<std::pair<std::string, std::size_t>, TrafficTotal> totals;
  for (const auto& [exchange, members, times] : uses) {
    for (std::size_t i = 0; i < exchange->nodes.size(); ++i) {
      const Node& node = (*exchange)[i];
      add_to_total(
          totals[{std::string(node.kind == NodeKind::send ? "send" : name_of(node.collective)),
                  members}],
          node, times);
    }
  }
  for (auto& [key, total] : totals) {
    total.kind = key.first;
    total.members = static_cast<std::uint32_t>(key.second);
    result.traffic.push_back(std::move(total));
  }
}

}  // namespace rankcast
