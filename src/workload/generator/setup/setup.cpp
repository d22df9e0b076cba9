#include "workload/generator/setup/setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "workload/generator/setup/checks.h"
#include "workload/generator/setup/chunks.h"
#include "workload/workload.h"

namespace rankcast::generator {
namespace {

/// Each pass of a micro-batch through a layer adds up to 30 nodes to a program.
constexpr double most_layer_passes = 500'000;
/// The NVLink domains that each dispatcher was made for: a server, and a rack.
constexpr std::int64_t deepep_domain = 8;
constexpr std::int64_t hybridep_domain = 72;

void check_degrees(const Setup& setup) {
  const Model& model = setup.model;
  const TransformerOptions& options = setup.options;
  double ranks = 1;
  for (const auto& [degree, flag] :
       {std::pair(options.tp, "--tp"), std::pair(options.cp, "--cp"), std::pair(options.pp, "--pp"),
        std::pair(options.dp, "--dp")}) {
    ranks *= real(in_range(degree, flag, max_ranks));
  }
  if (ranks > max_ranks) {
    refuse("--tp, --cp, --pp and --dp", fmt::format("they make {:.0f} ranks", ranks),
           fmt::format("keep their product at or below {}", max_ranks));
  }
  require_multiple(model.heads, "--heads", options.tp, "--tp");
  require_multiple(model.seq, "--seq", options.cp, "--cp");
  if (setup.features.context_exchange == ContextExchange::alltoall) {
    require_multiple(model.heads / options.tp, "the heads of a rank, which an all-to-all splits",
                     options.cp, "--cp");
  }
}

void check_variation(const Setup& setup) {
  const TransformerOptions& options = setup.options;
  if (!(options.expert_skew >= 0 && options.expert_skew <= 10) ||
      (options.expert_skew > 0 && setup.model.experts.count == 1)) {
    refuse("--expert-skew", fmt::format("{} cannot be used", options.expert_skew),
           "give a number from 0 to 10, and more than one expert with --experts");
  }
  if (!(options.jitter >= 0 && options.jitter < 1)) {
    refuse("--jitter", fmt::format("{} is out of range", options.jitter),
           "give a fraction below 1, such as 0.03 for 3%");
  }
}

void check_buckets(const Setup& setup) {
  const TransformerOptions& options = setup.options;
  in_range(options.buckets.value_or(1), "--buckets");
  if (options.bucket_bytes && *options.bucket_bytes < 1) {
    refuse("--bucket-size", fmt::format("{} is out of range", *options.bucket_bytes),
           "give a positive size, such as 256M");
  }
  if (options.bucket_bytes && setup.features.gathers_each_pass) {
    refuse("--bucket-size", "--fsdp has no buckets, since it reduces each layer by itself",
           "leave out one of the two");
  }
}

void place_experts(Setup& setup) {
  const TransformerOptions& options = setup.options;
  require_multiple(setup.model.experts.count, "--experts", in_range(options.ep, "--ep"), "--ep");
  setup.etp = in_range(options.etp.value_or(options.tp), "--etp", max_ranks);
  setup.etp = setup.model.experts.count > 1 ? setup.etp : options.tp;
  if (setup.etp == options.tp) {
    require_multiple(options.cp * options.dp, "--dp times --cp (expert groups lie within them)",
                     options.ep, "--ep");
  } else {
    require_multiple(setup.stage_ranks(), "the ranks of a stage, --tp times --cp times --dp",
                     options.ep * setup.etp, "--ep times --etp");
  }
  // Ranks that share no experts' matrices must each bring their own tokens.
  setup.sequence_parallel = options.sequence_parallel || setup.etp != options.tp;
  if (setup.sequence_parallel) {
    require_multiple(setup.model.seq / options.cp, "the sequence that --sequence-parallel splits",
                     options.tp, "--tp");
  }
  const Dispatcher dispatcher = setup.features.dispatcher;
  const std::int64_t domain =
      in_range(options.nvlink_domain.value_or(dispatcher == Dispatcher::deepep ? deepep_domain
                                                                               : hybridep_domain),
               "--nvlink-domain");
  setup.ep_in_domain = dispatcher == Dispatcher::alltoall
                           ? options.ep
                           : std::clamp<std::int64_t>(domain / setup.etp, 1, options.ep);
  while (options.ep % setup.ep_in_domain != 0) {
    --setup.ep_in_domain;
  }
}

void place_replicas(Setup& setup) {
  const TransformerOptions& options = setup.options;
  const std::int64_t dense = options.cp * options.dp;
  const std::int64_t shards = in_range(options.shard_group.value_or(dense), "--shard-group");
  if (options.shard_group && !setup.features.shards_optimizer) {
    refuse("--shard-group", "nothing is sharded", "give --fsdp or --distributed-optimizer too");
  }
  require_multiple(dense, "--dp times --cp", shards, "--shard-group");
  setup.dense_replicas = {shards, dense / shards};
  const std::int64_t expert = setup.stage_ranks() / (options.ep * setup.etp);
  const std::int64_t expert_copies = std::gcd(expert, dense / shards);
  setup.expert_replicas = {expert / expert_copies, expert_copies};
}

std::int64_t count_micro_batches(Setup& setup) {
  const TransformerOptions& options = setup.options;
  const std::int64_t at_once = in_range(options.micro_batch, "--micro-batch", 1 << 16) * options.dp;
  const std::int64_t fewest = options.pp * (setup.schedule.kind == ScheduleKind::dual_pipe ? 2 : 1);
  setup.global_batch =
      in_range(options.global_batch.value_or(at_once * fewest), "--global-batch", 1L << 32);
  if (setup.global_batch % at_once != 0) {
    refuse("--global-batch",
           fmt::format("{} is not a multiple of --micro-batch times --dp, which is {}",
                       setup.global_batch, at_once),
           fmt::format("give {}, for example", (setup.global_batch / at_once + 1) * at_once));
  }
  return setup.global_batch / at_once;
}

void check_schedule(const Setup& setup) {
  const auto [stages, chunks, micro_batches] = setup.schedule.pipeline;
  const auto problem = [&] {
    return fmt::format("the number of micro-batches is {}, on {}",
                       setup.schedule.pipeline.micro_batches, counted(setup.options.pp, "stage"));
  };
  if (setup.schedule.kind == ScheduleKind::dual_pipe &&
      (stages % 2 != 0 || chunks > 1 || micro_batches % 2 != 0 || micro_batches < 2 * stages)) {
    refuse("--schedule", chunks > 1 ? "DualPipe has no interleaving" : problem(),
           "DualPipe needs an even --pp, no --interleave, and an even number of micro-batches "
           "that is at least twice --pp");
  }
  if (chunks > 1 && (stages == 1 || micro_batches % stages != 0)) {
    refuse("--interleave", problem(),
           "interleaving needs --pp above 1, and --global-batch a multiple of --micro-batch times "
           "--dp times --pp");
  }
  if (setup.schedule.kind == ScheduleKind::zero_bubble && setup.schedule.pairs_passes) {
    refuse("--ep-overlap", "the zero-bubble schedule pairs no passes",
           "leave out one of the two, or use --schedule dualpipe");
  }
  const std::int64_t roles = setup.options.expert_skew > 0 ? setup.options.ep : 1;
  if (real(setup.model.layers * roles) * real(micro_batches) > most_layer_passes) {
    refuse("--global-batch",
           fmt::format("{} micro-batches of {} make too large a trace", micro_batches,
                       counted(setup.model.layers, "layer")),
           "it counts sequences, not tokens; lower it, or raise --micro-batch or --dp");
  }
}

void plan_schedule(Setup& setup) {
  const TransformerOptions& options = setup.options;
  PipelineSchedule& schedule = setup.schedule;
  if (!options.schedule.empty()) {
    constexpr std::array<std::string_view, 3> names{"1f1b", "zero-bubble", "dualpipe"};
    schedule.kind = static_cast<ScheduleKind>(choose(options.schedule, names, "--schedule"));
  }
  schedule.pairs_passes =
      options.ep > 1 && options.ep_overlap.value_or(schedule.kind == ScheduleKind::dual_pipe);
  schedule.pipeline = {options.pp, in_range(options.interleave, "--interleave"),
                       count_micro_batches(setup)};
}

}  // namespace

Setup make_setup(const Model& model, const TransformerOptions& options) {
  Setup setup{model, options, read_features(options)};
  check_degrees(setup);
  place_experts(setup);
  place_replicas(setup);
  check_variation(setup);
  check_buckets(setup);
  plan_schedule(setup);
  setup.chunks = cut_into_chunks(setup);
  check_schedule(setup);
  return setup;
}

}  // namespace rankcast::generator
