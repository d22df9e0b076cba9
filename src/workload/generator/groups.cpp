#include "workload/generator/groups.h"

#include <fmt/core.h>

#include <string>

#include "workload/layout.h"

namespace rankcast::generator {
namespace {

/// Pairs each rank of the first `stages` stages with its twin, counting from the other end.
AxisGroup add_opposite_pairs(const Setup& setup, std::string_view name, std::int64_t stages,
                             Workload& workload) {
  const auto slot = static_cast<std::uint32_t>(workload.ranks.front().groups.size());
  const std::int64_t per_stage = setup.stage_ranks();
  for (std::int64_t first = 0; first < stages * per_stage; ++first) {
    const std::int64_t opposite = setup.options.pp - 1 - first / per_stage;
    const Group group{fmt::format("{}.{}", name, first),
                      {Rank(first), Rank(opposite * per_stage + first % per_stage)}};
    for (const Rank member : group.members) {
      workload.ranks[member.index()].groups.emplace_back(workload.groups.size());
    }
    workload.groups.push_back(group);
  }
  return {slot, 2};
}

}  // namespace

AxisGroups::AxisGroups(const Setup& setup, Workload& workload) {
  const auto group = [&](Axis axis) -> AxisGroup& {
    return groups_[static_cast<std::size_t>(axis)];
  };
  const auto name = [](Axis axis) { return axis_names[static_cast<std::size_t>(axis)]; };
  // Each returns the stride of the next axis.
  const auto add = [&](Axis axis, std::int64_t stride, std::int64_t size) {
    if (size > 1) {
      group(axis) = {add_tiled_groups(workload, std::string(name(axis)), {stride, size}), size};
    }
    return stride * size;
  };
  const TransformerOptions& options = setup.options;
  add(Axis::context, add(Axis::tensor, 1, options.tp), options.cp);
  add(Axis::data_copies, add(Axis::data, options.tp, setup.dense_replicas.shards),
      setup.dense_replicas.copies);
  if (setup.etp == options.tp) {
    group(Axis::expert_tensor) = group(Axis::tensor);
  } else {
    add(Axis::expert_tensor, 1, setup.etp);
  }
  if (setup.experts_are_apart()) {
    std::int64_t stride = add(Axis::expert, setup.etp, setup.ep_in_domain);
    stride = add(Axis::expert_domains, stride, options.ep / setup.ep_in_domain);
    stride = add(Axis::expert_data, stride, setup.expert_replicas.shards);
    add(Axis::expert_data_copies, stride, setup.expert_replicas.copies);
  }
  // DualPipe's end stages hold both the embedding and the output.
  if (setup.schedule.kind == ScheduleKind::dual_pipe) {
    group(Axis::mirror) = add_opposite_pairs(setup, name(Axis::mirror), options.pp / 2, workload);
  } else if (setup.copies_embedding()) {
    group(Axis::embedding) = add_opposite_pairs(setup, name(Axis::embedding), 1, workload);
  }
}

}  // namespace rankcast::generator
