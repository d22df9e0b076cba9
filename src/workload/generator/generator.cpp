#include "workload/generator/generator.h"

#include <fmt/core.h>

#include "workload/generator/kernel_emitter.h"
#include "workload/generator/setup.h"
#include "workload/generator/stage.h"
#include "workload/generator/totals.h"
#include "workload/layout.h"

namespace rankcast::generator {
namespace {

/// The first and last stages each hold a copy of a tied embedding, and add up its gradients.
AxisGroup add_embedding_groups(const Setup& setup, Workload& workload) {
  const auto slot = static_cast<std::uint32_t>(workload.ranks.front().groups.size());
  const std::int64_t per_stage = setup.ranks() / setup.pipeline.stages;
  for (std::int64_t first = 0; first < per_stage; ++first) {
    const Group group{fmt::format("embedding.{}", first),
                      {Rank(first), Rank(setup.ranks() - per_stage + first)}};
    for (const Rank member : group.members) {
      workload.ranks[member.index()].groups.emplace_back(workload.groups.size());
    }
    workload.groups.push_back(group);
  }
  return {slot, 2};
}

AxisGroups add_groups(const Setup& setup, Workload& workload) {
  const TransformerOptions& options = setup.options;
  AxisGroups groups;
  const auto add = [&](Axis axis, const std::string& name, Tiling tiling) {
    if (tiling.size > 1) {
      groups[static_cast<std::size_t>(axis)] = {add_tiled_groups(workload, name, tiling),
                                                tiling.size};
    }
  };
  add(Axis::tensor, "tp", {1, options.tp});
  add(Axis::context, "cp", {options.tp, options.cp});
  add(Axis::data, "dp", {options.tp, setup.replicas()});
  if (options.ep > 1) {
    add(Axis::expert, "ep", {options.tp, options.ep});
    add(Axis::expert_data, "expert-dp", {options.tp * options.ep, setup.replicas() / options.ep});
  }
  if (!setup.model.gated && setup.pipeline.stages > 1) {
    groups[static_cast<std::size_t>(Axis::embedding)] = add_embedding_groups(setup, workload);
  }
  return groups;
}

std::string name_of_step(const Setup& setup) {
  const TransformerOptions& options = setup.options;
  std::string name(setup.model.name);
  for (const auto& [degree, label] :
       {std::pair(options.tp, "tp"), std::pair(options.cp, "cp"), std::pair(options.pp, "pp"),
        std::pair(options.dp, options.fsdp ? "fsdp" : "dp"), std::pair(options.ep, "ep")}) {
    name += degree > 1 ? fmt::format("-{}{}", label, degree) : "";
  }
  return name;
}

}  // namespace

Workload generate_transformer(const TransformerOptions& options) {
  const Setup setup = make_setup(options);
  Workload workload{.name = name_of_step(setup),
                    .jitter = {options.jitter, options.seed},
                    .format = "generated transformer",
                    .training = describe_step(setup)};
  workload.ranks.resize(static_cast<std::size_t>(setup.ranks()));
  const AxisGroups groups = add_groups(setup, workload);
  add_pipeline_peers(workload, options.pp);

  const std::int64_t per_stage = setup.ranks() / options.pp;
  const std::int64_t roles = options.expert_skew > 0 ? options.ep : 1;
  KernelLists lists;
  for (std::int64_t role = 0; role < roles; ++role) {
    const Shard shard = make_shard(setup, role);
    for (std::int64_t stage = 0; stage < options.pp; ++stage) {
      const auto program =
          std::make_shared<const Program>(write_stage(setup, shard, stage, groups, lists));
      for (std::int64_t rank = stage * per_stage; rank < (stage + 1) * per_stage; ++rank) {
        if (rank / options.tp % roles == role) {
          workload.ranks[static_cast<std::size_t>(rank)].program = program;
        }
      }
    }
  }
  return workload;
}

}  // namespace rankcast::generator
