#include "workload/formats/json/rank_classes.h"

#include <fmt/core.h>

#include <map>
#include <tuple>
#include <unordered_map>

#include "workload/describe.h"

namespace rankcast::trace_json {
namespace {

/// A rank that runs a node, or later a class of them.
struct Runner {
  std::uint32_t index = 0;
  std::uint32_t group_position = 0;
};

std::vector<Runner> runners_of(const WorkloadSpec& workload, const NodeSpec& spec,
                               const RankLookup& ranks) {
  const RankLookup* set = spec.rank_set != unstated ? &workload.rank_sets[spec.rank_set] : nullptr;
  const RankLookup* groups =
      spec.group_list != unstated ? &workload.group_lists[spec.group_list].position_of : nullptr;
  const bool by_group = spec.variations && spec.variations->by_group();
  const bool groups_are_smaller =
      groups != nullptr && groups->entries().size() < ranks.entries().size();
  std::vector<Runner> runners;
  for (const auto& entry : (set != nullptr       ? *set
                            : groups_are_smaller ? *groups
                                                 : ranks)
                               .entries()) {
    const auto index = ranks.find(entry.first);
    const auto position = groups != nullptr ? groups->find(entry.first) : 0;
    if (index && position) {
      runners.push_back({*index, by_group ? *position : 0});
    } else if (set != nullptr) {
      report_wrong(
          workload.path,
          fmt::format("{} has rank {} in its Ranks, which is not in {}", describe_node(spec.node),
                      entry.first.index(), index ? "its CommGroups" : "its program's Ranks"),
          "remove the rank from one, or add it to the other");
    }
  }
  return runners;
}

void refine_labels(std::span<const Runner> runners, std::vector<std::uint64_t>& labels,
                   std::uint64_t& last_label) {
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> refined;
  for (const Runner runner : runners) {
    const auto [entry, is_new] =
        refined.try_emplace({labels[runner.index], runner.group_position}, last_label + 1);
    last_label += is_new ? 1 : 0;
    labels[runner.index] = entry->second;
  }
}

}  // namespace

std::vector<RankClass> classify_ranks(const WorkloadSpec& workload, const ProgramSpec& program,
                                      const RankLookup& ranks) {
  using SelectionKey = std::tuple<std::uint32_t, std::uint32_t, bool>;
  std::map<SelectionKey, std::vector<Runner>> selections;
  auto latest = selections.end();
  std::vector<const std::vector<Runner>*> selection_of;
  std::vector<std::uint64_t> labels(ranks.entries().size());
  std::uint64_t last_label = 0;
  selection_of.reserve(program.nodes.size());
  for (const NodeSpec& spec : program.nodes) {
    const SelectionKey key{spec.rank_set, spec.group_list,
                           spec.variations && spec.variations->by_group()};
    if (latest == selections.end() || latest->first != key) {
      latest = selections.find(key);
    }
    if (latest == selections.end()) {
      latest = selections.emplace(key, runners_of(workload, spec, ranks)).first;
      refine_labels(latest->second, labels, last_label);
    }
    selection_of.push_back(&latest->second);
  }

  std::vector<RankClass> classes;
  std::unordered_map<std::uint64_t, std::uint32_t> class_of_label;
  std::vector<std::uint32_t> class_led_by(labels.size(), unstated);
  for (const auto& [rank, index] : ranks.entries()) {
    const auto [entry, is_new] = class_of_label.try_emplace(labels[index], classes.size());
    if (is_new) {
      classes.emplace_back();
      class_led_by[index] = entry->second;
    }
    classes[entry->second].ranks.push_back(rank);
  }
  for (auto& [key, runners] : selections) {
    for (Runner& runner : runners) {
      runner.index = class_led_by[runner.index];
    }
    std::erase_if(runners, [](Runner runner) { return runner.index == unstated; });
  }
  if (classes.size() == 1) {
    classes.front().nodes.reserve(program.nodes.size());
  }
  for (std::uint32_t node = 0; node < program.nodes.size(); ++node) {
    for (const Runner runner : *selection_of[node]) {
      classes[runner.index].nodes.push_back({node, runner.group_position});
    }
  }
  return classes;
}

}  // namespace rankcast::trace_json
