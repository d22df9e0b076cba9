#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "api/advise/proposals.h"
#include "api/run/transformer.h"
#include "api/search/recomputation.h"
#include "base/error.h"
#include "base/text.h"
#include "workload/generator/setup/setup.h"
#include "workload/generator/setup/totals.h"

namespace rankcast::advice {
namespace {

using Step = TransformerOptions;

class StepProposer {
 public:
  StepProposer(const Step& given, const Cluster& cluster)
      : given_(given),
        model_(generator::make_model(apply_stack(given))),
        setup_(generator::make_setup(model_, apply_stack(given))),
        now_(setup_.options),
        node_(std::ranges::count(cluster.gpus, cluster.gpus.front().node, &Gpu::node)),
        capacity_(cluster.gpu_model.memory) {}

  void against_bubble() {
    const std::int64_t most = (model_.layers + 2) / now_.pp;
    for (std::int64_t chunks = 2 * now_.interleave;
         chunks < 2 * most && chunks <= 8 * now_.interleave; chunks *= 2) {
      const std::int64_t count = std::min(chunks, most);
      add("chunks", fmt::format("Interleave {} chunks on each stage", count),
          count > now_.interleave, [&](Step& step) { step.interleave = count; });
    }
    add("schedule", "Put off weight gradients, to fill the bubble",
        setup_.schedule.kind == generator::ScheduleKind::one_forward_one_backward,
        [](Step& step) { step.schedule = "zero-bubble"; });
    add("micro-batch", "Halve the micro-batch", now_.micro_batch % 2 == 0,
        [&](Step& step) { step.micro_batch = now_.micro_batch / 2; });
    add("stages", "Halve the stages, and double the replicas", now_.pp % 2 == 0, [&](Step& step) {
      step.pp = now_.pp / 2;
      step.dp = now_.dp * 2;
      step.interleave = step.pp > 1 ? now_.interleave : 1;
    });
  }

  /// Only as much as it takes to fit.
  void against_recomputation() {
    const auto recompute = [](const layouts::Recomputing& way) {
      return [way](Step& step) {
        step.recompute = way.modules.empty() ? "none" : way.modules;
        step.recompute_layers = way.layers;
      };
    };
    const auto fits = [&](const layouts::Recomputing& way) {
      Step step = now_;
      recompute(way)(step);
      return capacity_ == Bytes() ||
             generator::describe_step(generator::make_setup(model_, step)).memory() <= capacity_;
    };
    if (fits({})) {
      add("recompute", "Recompute nothing", true, recompute({}));
      return;
    }
    for (const layouts::Recomputing& way : layouts::ways_to_fit(model_, now_.pp, fits)) {
      add("recompute",
          "Recompute only " +
              (way.layers > 0 ? counted(way.layers, "layer") + " of each stage" : way.modules),
          way.modules != "full", recompute(way));
    }
  }

  void against_tensor_traffic() {
    add("tp-overlap", "Overlap tensor-parallel collectives with their products",
        !setup_.features.tp_overlap || !setup_.sequence_parallel, [](Step& step) {
          step.sequence_parallel = true;
          step.tp_overlap = true;
        });
    const std::int64_t tp = now_.tp > node_ ? node_ : now_.tp / 2;
    add("tp",
        now_.tp > node_ ? "Keep tensor parallelism within a node"
                        : "Halve tensor parallelism, and double the replicas",
        tp > 0 && now_.tp % tp == 0, [&](Step& step) {
          step.tp = tp;
          step.dp = now_.dp * now_.tp / tp;
        });
  }

  void against_context_traffic() {
    using generator::ContextExchange;
    add("cp", "Pass keys and values round a ring, beside attention",
        setup_.features.context_exchange != ContextExchange::ring,
        [](Step& step) { step.cp_kind = "ring"; });
    add("cp", "Exchange heads instead of keys and values",
        setup_.features.context_exchange != ContextExchange::alltoall,
        [](Step& step) { step.cp_kind = "all-to-all"; });
  }

  void against_expert_traffic() {
    add("ep-overlap", "Compute one micro-batch while another exchanges tokens",
        !setup_.schedule.pairs_passes, [](Step& step) { step.ep_overlap = true; });
    add("dispatcher", "Send each token once to each node of its experts",
        setup_.features.dispatcher == generator::Dispatcher::alltoall,
        [&](Step& step) { step.dispatcher = node_ > 8 ? "hybridep" : "deepep"; });
    std::int64_t within = now_.ep;
    while (within > 1 && (now_.ep % within != 0 || node_ % (within * setup_.etp) != 0)) {
      --within;
    }
    add("ep", "Keep each expert-parallel group within a node", within < now_.ep,
        [&](Step& step) { step.ep = within; });
    add("ep", "Halve expert parallelism", now_.ep % 2 == 0 && now_.ep / 2 != within,
        [&](Step& step) { step.ep = now_.ep / 2; });
  }

  void against_replica_traffic() {
    const generator::Features& features = setup_.features;
    add("dp-overlap", "Reduce gradients during the backward pass", !features.dp_overlap,
        [](Step& step) { step.dp_overlap = true; });
    add("gather-overlap", "Gather weights during the forward pass",
        features.shards_optimizer && !features.gather_overlap,
        [](Step& step) { step.gather_overlap = true; });
    const auto resize_buckets = [&](std::int64_t more, std::int64_t fewer) {
      return [this, more, fewer](Step& step) {
        if (now_.bucket_bytes) {
          step.bucket_bytes = *now_.bucket_bytes / more * fewer;
        } else {
          step.buckets = now_.buckets.value_or(4) * more / fewer;
        }
      };
    };
    add("buckets", "Use smaller gradient buckets", !features.gathers_each_pass,
        resize_buckets(4, 1));
    add("buckets", "Use larger gradient buckets", !features.gathers_each_pass,
        resize_buckets(1, 4));
    add("keep-gathered", "Keep weights gathered for the whole step",
        features.gathers_each_pass && now_.pp > 1, [](Step& step) { step.keep_gathered = true; });
    add("shard-group", "Shard only within a node",
        features.gathers_each_pass && node_ > now_.tp &&
            setup_.dense_replicas.shards > node_ / now_.tp,
        [&](Step& step) { step.shard_group = node_ / now_.tp; });
    double_micro_batch(features.gathers_each_pass);
  }

  void against_host() {
    add("graphs", "Replay the passes as CUDA graphs",
        setup_.features.graphs != generator::CudaGraphs::full,
        [](Step& step) { step.cuda_graphs = "full"; });
    double_micro_batch(true);
  }

  void against_sends() {
    add("scatter-sends", "Send the next stage only each rank's share",
        now_.tp > 1 && !setup_.sequence_parallel && !setup_.features.scatters_sends,
        [](Step& step) { step.scatter_sends = true; });
  }

  std::vector<Proposal> proposals() && { return std::move(proposals_); }

 private:
  void double_micro_batch(bool applies) {
    add("micro-batch", "Double the micro-batch", applies,
        [&](Step& step) { step.micro_batch = now_.micro_batch * 2; });
  }

  /// Leaves out a change that makes no valid step.
  void add(std::string kind, std::string change, bool applies,
           const std::function<void(Step&)>& apply) {
    if (!applies || std::ranges::count(proposals_, change, &Proposal::change) > 0) {
      return;
    }
    Step step = given_;
    apply(step);
    try {
      // The default batch follows the layout, and steps compare only at one batch.
      if (generator::make_setup(model_, apply_stack(step)).global_batch != setup_.global_batch) {
        step.global_batch = setup_.global_batch;
      }
      proposals_.push_back({std::move(kind), std::move(change), step});
    } catch (const Error&) {
      return;
    }
  }

  const Step& given_;
  generator::Model model_;
  generator::Setup setup_;
  const Step& now_;    ///< With the stack applied.
  std::int64_t node_;  ///< Its GPUs.
  Bytes capacity_;
  std::vector<Proposal> proposals_;
};

}  // namespace

bool matters(const RunResult& result, std::string_view part) {
  const std::vector<StepPart>& parts = result.analysis.breakdown;
  const auto found = std::ranges::find(parts, part, &StepPart::part);
  // Hidden communication costs too, since it slows the compute beside it.
  double running_ns = 0;
  for (const CollectiveTotal& total : result.analysis.collective_types) {
    running_ns += total.role == part ? total.time_ns / total.communicators : 0;
  }
  return (found != parts.end() && found->ns >= 0.01 * result.finish_ns) ||
         running_ns >= 0.05 * result.finish_ns;
}

std::vector<Proposal> propose_for_step(const TransformerOptions& given, const RunResult& result,
                                       const Cluster& cluster) {
  StepProposer proposer(given, cluster);
  for (const auto& [part, propose] : {std::pair("bubble", &StepProposer::against_bubble),
                                      {"recomputation", &StepProposer::against_recomputation},
                                      {"TP", &StepProposer::against_tensor_traffic},
                                      {"CP", &StepProposer::against_context_traffic},
                                      {"EP", &StepProposer::against_expert_traffic},
                                      {"DP", &StepProposer::against_replica_traffic},
                                      {"PP", &StepProposer::against_sends},
                                      {"host", &StepProposer::against_host}}) {
    if (matters(result, part)) {
      (proposer.*propose)();
    }
  }
  return std::move(proposer).proposals();
}

}  // namespace rankcast::advice
