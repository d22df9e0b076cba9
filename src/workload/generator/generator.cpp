#include "workload/generator/generator.h"

#include <fmt/core.h>

#include "workload/generator/groups.h"
#include "workload/generator/setup/totals.h"
#include "workload/generator/stage.h"

namespace rankcast::generator {
namespace {

std::string name_of_step(const Setup& setup) {
  const TransformerOptions& options = setup.options;
  std::string name = setup.model.name;
  for (const auto& [degree, label] :
       {std::pair(options.tp, "tp"), std::pair(options.cp, "cp"), std::pair(options.pp, "pp"),
        std::pair(options.dp, options.fsdp ? "fsdp" : "dp"), std::pair(options.ep, "ep")}) {
    name += degree > 1 ? fmt::format("-{}{}", label, degree) : "";
  }
  return name;
}

}  // namespace

Workload generate_transformer(const Setup& setup) {
  const TransformerOptions& options = setup.options;
  Workload workload{.name = name_of_step(setup),
                    .jitter = {options.jitter, options.seed},
                    .format = "generated transformer",
                    .training = describe_step(setup)};
  workload.ranks.resize(static_cast<std::size_t>(setup.ranks()));
  const AxisGroups groups(setup, workload);
  add_pipeline_peers(workload, options.pp);

  const std::int64_t per_stage = setup.stage_ranks();
  const ExpertShape& experts = setup.model.experts;
  const std::int64_t roles =
      options.expert_skew > 0 && experts.top_k < experts.count ? options.ep : 1;
  KernelLists lists;
  for (std::int64_t role = 0; role < roles; ++role) {
    const Shard shard = make_shard(setup, role);
    for (std::int64_t stage = 0; stage < options.pp; ++stage) {
      const auto program =
          std::make_shared<const Program>(write_stage(setup, shard, stage, groups, lists));
      for (std::int64_t rank = stage * per_stage; rank < (stage + 1) * per_stage; ++rank) {
        if (rank / setup.etp % roles == role) {
          workload.ranks[static_cast<std::size_t>(rank)].program = program;
        }
      }
    }
  }
  return workload;
}

}  // namespace rankcast::generator
