#include "workload/generator/generator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "base/random.h"
#include "support/errors.h"
#include "support/print.h"
#include "workload/costs/compute_model.h"
#include "workload/group_role.h"
#include "workload/pipeline.h"
#include "workload/validate.h"

namespace rankcast::generator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;

constexpr std::int64_t layers = 4;
constexpr std::int64_t hidden = 64;
constexpr std::int64_t seq = 32;
constexpr std::int64_t vocab = 128;
constexpr std::int64_t activations = 2 * seq * hidden;
constexpr std::int64_t layer_parameters = 12 * hidden * hidden + 13 * hidden;
constexpr std::int64_t parameters = layers * layer_parameters + (vocab + seq + 2) * hidden;
/// For one sequence.
constexpr double score_flops = 4 * seq * seq * hidden;
constexpr double layer_flops = 24 * seq * hidden * hidden + score_flops;
constexpr double output_flops = 2 * seq * hidden * vocab;
constexpr double step_flops = 3 * (layers * layer_flops + output_flops);

TransformerOptions small(TransformerOptions options) {
  options.layers = options.layers.value_or(layers);
  options.hidden = hidden;
  options.heads = 8;
  options.vocab = vocab;
  options.seq = seq;
  return options;
}

Workload generate(const TransformerOptions& options) {
  return generate_transformer(make_setup(make_model(options), options));
}

Workload small_step(const TransformerOptions& options) { return generate(small(options)); }

double executed_flops(const Workload& workload) {
  double flops = 0;
  for (const RankTrace& trace : workload.ranks) {
    for (const Node& node : trace.program->nodes) {
      const bool has_product =
          node.kernels && std::ranges::any_of(*node.kernels, [](const Kernel& kernel) {
            return kernel.kind != Kernel::Kind::memory;
          });
      flops += has_product ? *node.flops : 0;
      EXPECT_TRUE(!node.kernels || node.on_cpu || node.flops > 0);
    }
  }
  return flops;
}

/// The input bytes of one rank's communication, by name and kind.
std::map<std::string, std::int64_t> traffic(const Workload& workload, std::size_t rank = 0) {
  std::map<std::string, std::int64_t> bytes;
  for (const Node& node : workload.ranks[rank].program->nodes) {
    if (node.kind == NodeKind::collective) {
      bytes[node.name + " " + std::string(name_of(node.collective))] += node.bytes->count();
    } else if (node.kind != NodeKind::compute) {
      bytes[node.name] += node.bytes->count();
    }
  }
  return bytes;
}

std::vector<std::uint32_t> members(const Workload& workload, std::string_view name) {
  std::vector<std::uint32_t> ranks;
  for (const Group& group : workload.groups) {
    for (const Rank member : group.name == name ? group.members : std::vector<Rank>()) {
      ranks.push_back(member.index());
    }
  }
  return ranks;
}

TEST(Generator, ParallelismDoesNotChangeTheFlops) {
  for (TransformerOptions options :
       std::vector<TransformerOptions>{{},
                                       {.tp = 4, .sequence_parallel = true},
                                       {.tp = 2, .cp = 2, .pp = 2, .dp = 2, .interleave = 2},
                                       {.pp = 3, .dp = 2, .fsdp = true, .micro_batch = 2}}) {
    options.global_batch = 8;
    const Workload workload = small_step(options);
    EXPECT_EQ(executed_flops(workload), 8 * step_flops);
    EXPECT_EQ(workload.training->model_flops, 8 * step_flops);
    EXPECT_EQ(workload.training->tokens, 8 * seq);
  }
}

TEST(Generator, RecomputationAddsFlopsThatTheModelDoesNotCount) {
  const Workload full = small_step({.recompute = "full"});
  EXPECT_EQ(executed_flops(full), step_flops + layers * layer_flops);
  EXPECT_EQ(full.training->model_flops, step_flops);
  EXPECT_EQ(executed_flops(small_step({.recompute = "selective"})),
            step_flops + layers * score_flops);
  // Flash attention skips the masked half, and has five products in its backward pass for four.
  EXPECT_EQ(executed_flops(small_step({.attention = "flash"})),
            step_flops - layers * score_flops * (3 - 3.5 / 2));
}

TEST(Generator, TensorParallelismReducesEachBlockBothWays) {
  constexpr std::int64_t blocks = 2 * layers;
  EXPECT_THAT(
      traffic(small_step({.tp = 4})),
      UnorderedElementsAre(Pair("tp activations all_reduce", (2 * blocks + 2) * activations),
                           Pair("tp loss all_reduce", 3 * 4 * seq)));
  // The backward pass also gathers each block's input again, and the output layer's.
  auto bytes = traffic(small_step({.tp = 4, .sequence_parallel = true}));
  EXPECT_EQ(bytes["tp activations reduce_scatter"], (2 * blocks + 2) * activations);
  EXPECT_EQ(bytes["tp activations all_gather"], (3 * blocks + 3) * activations / 4);
}

TEST(Generator, DataParallelismMovesEachParameter) {
  EXPECT_THAT(traffic(small_step({.dp = 4, .global_batch = 12})),
              ElementsAre(Pair("dp gradients all_reduce", 2 * parameters)));
  EXPECT_THAT(traffic(small_step({.dp = 4, .distributed_optimizer = true, .global_batch = 12})),
              ElementsAre(Pair("dp gradients reduce_scatter", 2 * parameters),
                          Pair("dp weights all_gather", 2 * parameters / 4)));
  EXPECT_THAT(traffic(small_step({.dp = 4, .fsdp = true, .global_batch = 12})),
              ElementsAre(Pair("dp gradients reduce_scatter", 3 * 2 * parameters),
                          Pair("dp weights all_gather", 3 * 2 * 2 * parameters / 4)));
}

TEST(Generator, BucketsLeaveDuringTheBackwardPass) {
  const Workload workload = small_step({.dp = 2, .bucket_bytes = 4 * layer_parameters});
  std::vector<std::string> names;
  for (const Node& node : workload.ranks[0].program->nodes) {
    if (!node.on_cpu) {
      names.push_back(node.name);
    }
  }
  EXPECT_THAT(names,
              ElementsAre("forward layers", "forward output", "backward output", "backward layers",
                          "dp gradients", "backward layers", "dp gradients", "backward embedding",
                          "dp gradients", "optimizer step"));
}

TEST(Generator, ContextParallelismExchangesKeysAndValues) {
  auto bytes = traffic(small_step({.kv_heads = 2, .cp = 4}));
  constexpr std::int64_t keys_and_values = 2 * activations / 4;
  EXPECT_EQ(bytes["cp keys and values all_gather"], 2 * layers * keys_and_values / 4);
  EXPECT_EQ(bytes["cp keys and values reduce_scatter"], layers * keys_and_values);
  EXPECT_GT(bytes["dp gradients all_reduce"], 0);
}

TEST(Generator, StagesSendEachMicroBatchOnceEachWay) {
  const Workload workload =
      small_step({.tp = 2, .pp = 4, .global_batch = 5, .scatter_sends = true});
  auto middle = traffic(workload, 2);
  for (const char* name :
       {"send activations", "receive activations", "send gradients", "receive gradients"}) {
    EXPECT_EQ(middle[name], 5 * activations / 2) << name;
  }
  EXPECT_EQ(traffic(workload, 7)["embedding gradients all_reduce"], 2 * vocab / 2 * hidden);
  EXPECT_EQ(traffic(workload, 7)["send activations"], 0);
  // Otherwise only sequence parallelism splits what is sent.
  EXPECT_EQ(traffic(small_step({.tp = 2, .pp = 2}))["send activations"], 2 * activations);
  EXPECT_EQ(traffic(small_step({.tp = 2, .pp = 2, .sequence_parallel = true}))["send activations"],
            activations);
}

TEST(Generator, SkewLoadsTheFirstExperts) {
  const TransformerOptions even{.experts = 2, .top_k = 1, .dp = 2, .ep = 2};
  EXPECT_EQ(traffic(small_step(even))["ep dispatch alltoall"], 2 * layers * activations);
  TransformerOptions skewed = even;
  skewed.expert_skew = std::log2(3.0);  // Three tokens in four go to expert 0.
  const Workload workload = small_step(skewed);
  EXPECT_EQ(traffic(workload, 0)["ep combine alltoall"], 2 * layers * activations * 3 / 2);
  EXPECT_EQ(traffic(workload, 1)["ep combine alltoall"], 2 * layers * activations / 2);
  EXPECT_EQ(executed_flops(workload), workload.training->model_flops);
}

TEST(Generator, NoExpertGetsATokenTwice) {
  // At a skew of 10, expert 0 gets every token and expert 1 nearly all the second picks.
  const Workload workload = small_step({.experts = 4, .expert_skew = 10, .dp = 4, .ep = 4});
  EXPECT_EQ(traffic(workload, 0)["ep combine alltoall"], 2 * layers * 4 * activations);
  const TransformerOptions all{.experts = 4, .top_k = 4, .dp = 4, .ep = 4};
  TransformerOptions skewed = all;
  skewed.expert_skew = 5;
  EXPECT_EQ(traffic(small_step(skewed), 3), traffic(small_step(all), 3));
}

TEST(Generator, DeepEpSendsOneCopyToEachPlaceThatNeedsIt) {
  // Two of four experts, one on each rank. A domain has two ranks, which 1 pair in 6 misses.
  auto bytes = traffic(small_step({.experts = 4,
                                   .dp = 4,
                                   .ep = 4,
                                   .dispatch_type = "fp8",
                                   .dispatcher = "deepep",
                                   .nvlink_domain = 2}));
  constexpr double passes = 2 * layers;
  EXPECT_NEAR(bytes["ep-domains combine alltoall"], passes * activations * 2 * 5 / 6, passes);
  EXPECT_NEAR(bytes["ep-domains dispatch alltoall"], passes * activations * 5 / 6, passes);
  EXPECT_EQ(bytes["ep combine alltoall"], passes * activations * 2);
}

TEST(Generator, ARoutingLimitKeepsATokenInFewerDomains) {
  // Both picks lie in one of two groups, each of which is a domain.
  auto bytes = traffic(small_step({.experts = 4,
                                   .dp = 4,
                                   .ep = 4,
                                   .expert_groups = 2,
                                   .top_groups = 1,
                                   .dispatcher = "deepep",
                                   .nvlink_domain = 2}));
  EXPECT_EQ(bytes["ep-domains combine alltoall"], 2 * layers * activations);
}

TEST(Generator, FoldedExpertsTakeTheTensorParallelRanks) {
  const Workload workload = small_step({.experts = 4, .tp = 2, .dp = 4, .ep = 4, .etp = 1});
  EXPECT_THAT(members(workload, "ep.1"), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(members(workload, "expert-dp.1"), ElementsAre(1, 5));
  auto bytes = traffic(workload);
  // Each rank sends two copies of half the tokens, and holds one whole expert of each layer.
  EXPECT_EQ(bytes["ep dispatch alltoall"], 2 * layers * activations);
  EXPECT_EQ(bytes["expert-dp gradients all_reduce"],
            2 * layers * (8 * hidden * hidden + 5 * hidden));
  EXPECT_EQ(role_of_group("expert-dp.1"), GroupRole::data);
  EXPECT_EQ(role_of_group("ep-domains.0"), GroupRole::expert);
  EXPECT_EQ(role_of_group("epoch"), std::nullopt);
}

TEST(Generator, TypesSetTheTraffic) {
  auto bytes = traffic(small_step({.dp = 4,
                                   .distributed_optimizer = true,
                                   .precision = "fp8",
                                   .gradient_type = "fp32",
                                   .gathered_type = "fp8"}));
  EXPECT_EQ(bytes["dp gradients reduce_scatter"], 4 * parameters);
  EXPECT_EQ(bytes["dp weights all_gather"], (2 * parameters - layers * layer_parameters) / 4);
}

TEST(Generator, CopiesOfAShardedGroupAddUpOnceForEachStep) {
  const Workload workload =
      small_step({.dp = 8, .fsdp = true, .global_batch = 24, .shard_group = 2});
  EXPECT_THAT(members(workload, "dp-copies.1"), ElementsAre(1, 3, 5, 7));
  auto bytes = traffic(workload);
  EXPECT_EQ(bytes["dp gradients reduce_scatter"], 3 * 2 * parameters);
  EXPECT_EQ(bytes["dp-copies gradients all_reduce"], parameters);
}

TEST(Generator, ARingMovesWhatAGatherDoesAndAnAllToAllMovesHeads) {
  EXPECT_EQ(traffic(small_step({.cp = 4, .cp_kind = "ring"})), traffic(small_step({.cp = 4})));
  // Queries, keys, values and outputs of a quarter of the sequence, in both passes.
  EXPECT_EQ(traffic(small_step({.cp = 4, .cp_kind = "all-to-all"}))["cp heads alltoall"],
            2 * layers * activations);
}

TEST(Generator, RecomputedKernelsAreMarked) {
  const auto recomputed = [](const TransformerOptions& options) {
    const Workload workload = small_step(options);
    double flops = 0;
    for (const Node& node : workload.ranks[0].program->nodes) {
      for (const Kernel& kernel : node.kernels ? *node.kernels : std::vector<Kernel>()) {
        flops += kernel.recomputed ? flops_of(kernel) * kernel.count : 0;
      }
    }
    return flops;
  };
  EXPECT_EQ(recomputed({}), 0);
  EXPECT_EQ(recomputed({.recompute = "layernorm"}), 0);
  EXPECT_EQ(recomputed({.recompute = "mlp,core_attn"}),
            layers * (16 * seq * hidden * hidden + score_flops));
  EXPECT_EQ(recomputed({.recompute_layers = 3}), 3 * layer_flops);
}

TEST(Generator, TensorParallelRanksAreAdjacentAndAStageSharesItsProgram) {
  const Workload workload = small_step({.experts = 4, .tp = 2, .pp = 2, .dp = 4, .ep = 2});
  EXPECT_THAT(members(workload, "tp.1"), ElementsAre(2, 3));
  EXPECT_THAT(members(workload, "dp.1"), ElementsAre(1, 3, 5, 7));
  EXPECT_THAT(members(workload, "ep.2"), ElementsAre(4, 6));
  EXPECT_THAT(members(workload, "expert-dp.1"), ElementsAre(1, 5));
  EXPECT_EQ(workload.ranks[0].program, workload.ranks[7].program);
  EXPECT_NE(workload.ranks[7].program, workload.ranks[8].program);
}

TEST(Generator, MemoryFollowsThePublishedFormulas) {
  // Korthikanti et al.: a layer keeps sbh (34 + 5as/h) bytes. The logits and their gradient
  // add 4 for each word, and their 32-bit copy 4 more.
  constexpr std::int64_t scores = 5 * 8 * seq * seq;
  constexpr std::int64_t layer = 34 * seq * hidden + scores;
  constexpr std::int64_t logits = 8 * seq * vocab;
  const auto step = [](const TransformerOptions& options) { return *small_step(options).training; };
  EXPECT_EQ(step({}).activation_memory, Bytes(layers * layer + logits));
  EXPECT_EQ(step({.tp = 4, .sequence_parallel = true}).activation_memory,
            Bytes((layers * layer + logits) / 4));
  EXPECT_EQ(step({.recompute = "selective"}).activation_memory,
            Bytes(layers * (layer - scores) + scores + logits));
  EXPECT_EQ(step({.recompute = "full"}).activation_memory,
            Bytes((layers - 1) * activations + layer + logits));
  // The first of four stages holds four micro-batches of its one layer.
  EXPECT_EQ(step({.pp = 4, .global_batch = 9}).activation_memory, Bytes(4 * layer));

  // The offloaded layers leave room for one that is on its way.
  EXPECT_EQ(step({.offload_layers = 3}).activation_memory, Bytes(2 * layer + logits));

  // The activation's input and output each have four times the hidden size.
  EXPECT_EQ(step({.kept_type = "fp8"}).activation_memory,
            Bytes(layers * (layer - 4 * seq * hidden) + logits));
  EXPECT_EQ(step({.recompute = "mlp_act"}).activation_memory,
            Bytes(layers * layer - (layers - 1) * 8 * seq * hidden + logits));
  EXPECT_EQ(step({.fused_loss = true}).activation_memory, Bytes(layers * layer + logits / 2));
  EXPECT_EQ(step({.fused_elementwise = false}).activation_memory,
            Bytes(layers * (layer + 2 * 4 * seq * hidden) + logits));

  EXPECT_EQ(step({}).parameters, parameters);
  EXPECT_EQ(step({.gradient_type = "fp32"}).gradient_memory, Bytes(4 * parameters));
  EXPECT_EQ(step({.moment_type = "bf16"}).optimizer_memory, Bytes(8 * parameters));
  EXPECT_EQ(step({.dp = 4}).optimizer_memory, Bytes(12 * parameters));
  EXPECT_EQ(step({.dp = 4, .distributed_optimizer = true}).optimizer_memory, Bytes(3 * parameters));
  EXPECT_EQ(step({.dp = 4, .fsdp = true}).weight_memory,
            Bytes(2 * (parameters / 4 + 2 * layer_parameters)));
}

TEST(Generator, DualPipeSharesATiedEmbeddingBetweenItsEnds) {
  // Each of two stages holds the whole model once.
  EXPECT_EQ(small_step({.pp = 2, .schedule = "dualpipe"}).training->weight_memory,
            Bytes(2 * parameters));
}

TEST(Generator, EqualWorkLeavesTheOutputItsShare) {
  // A layer has 12 x 64 x 64 + 32 x 64 multiply-adds, so this output is as dear as two layers.
  TransformerOptions options = small({.layers = 10, .pp = 4, .stage_layers = "equal-work"});
  options.vocab = 1600;
  std::vector<std::size_t> units;
  for (const std::vector<Unit>& chunk : make_setup(make_model(options), options).chunks) {
    units.push_back(chunk.size());
  }
  EXPECT_THAT(units, ElementsAre(1 + 3, 3, 3, 1 + 1));
}

TEST(Generator, RandomOptionsGiveRanksThatAgree) {
  Random random(7);
  for (int trial = 0; trial < 60; ++trial) {
    TransformerOptions options{.layers = random.between(6, 9),
                               .gated = random.chance(0.5),
                               .experts = random.chance(0.5) ? 4 : 1,
                               .tp = random.between(1, 2),
                               .cp = random.between(1, 2),
                               .pp = random.between(1, 3),
                               .dp = 2 * random.between(1, 2),
                               .sequence_parallel = random.chance(0.5),
                               .fsdp = random.chance(0.3),
                               .distributed_optimizer = random.chance(0.3)};
    options.interleave = options.pp > 1 ? random.between(1, 2) : 1;
    options.ep = options.experts > 1 ? random.between(1, 2) : 1;
    options.expert_skew = options.experts > 1 && random.chance(0.5) ? 1 : 0;
    options.tp_overlap = random.chance(0.5);
    options.gather_overlap = random.chance(0.5);
    options.cp_kind = random.chance(0.5) ? "ring" : "all-to-all";
    options.dispatcher = random.chance(0.5) ? "deepep" : "all-to-all";
    options.nvlink_domain = random.between(1, 4);
    options.etp = random.between(1, options.tp);
    options.mtp = random.between(0, 1);
    options.offload_layers = random.between(0, 3);
    options.ep_overlap = random.chance(0.3);
    if (options.pp == 2 && options.interleave == 1) {
      options.schedule = "dualpipe";
    } else if (!*options.ep_overlap && random.chance(0.5)) {
      options.schedule = "zero-bubble";
    }
    const Workload workload = small_step(options);
    Warnings warnings;
    EXPECT_EQ(test::error_of([&] { validate(workload, warnings); }), "no error") << trial;
    EXPECT_NEAR(executed_flops(workload) / workload.training->model_flops, 1, 0.06) << trial;
  }
}

TEST(Generator, RefusesOptionsThatDoNotFit) {
  const auto error = [](const TransformerOptions& options) {
    return test::error_of([&] { small_step(options); });
  };
  EXPECT_THAT(error({.tp = 3}), HasSubstr("3 does not divide --heads, which is 8"));
  EXPECT_THAT(error({.pp = 7}), HasSubstr("4 layers cannot fill 7 stages"));
  EXPECT_THAT(error({.dp = 4, .global_batch = 6}), HasSubstr("give 8"));
  EXPECT_THAT(error({.pp = 2, .interleave = 2, .global_batch = 3}), HasSubstr("--interleave"));
  EXPECT_THAT(error({.experts = 4, .ep = 2}), HasSubstr("--dp"));
  EXPECT_THAT(error({.global_batch = 4'000'000}), HasSubstr("sequences, not tokens"));
  EXPECT_THAT(error({.pp = 3, .schedule = "dualpipe"}), HasSubstr("an even --pp"));
  EXPECT_THAT(error({.pp = 2, .stage_layers = "1,2"}), HasSubstr("3 layers in 2 chunks"));
  EXPECT_THAT(error({.pp = 2, .stage_layers = "2*"}), HasSubstr("not a number of layers"));
  EXPECT_THAT(error({.dp = 4, .shard_group = 2}), HasSubstr("nothing is sharded"));
  EXPECT_THAT(error({.precision = "fp8", .scaling = "nvfp4"}), HasSubstr("is for fp4"));
  EXPECT_THAT(error({.gathered_type = "fp8"}), HasSubstr("narrower than the products"));
  EXPECT_THAT(error({.recompute = "mlp,layernom"}), HasSubstr("layernorm"));
  EXPECT_THAT(error({.experts = 4, .expert_groups = 3}), HasSubstr("3 does not divide"));
  EXPECT_THAT(error({.experts = 4, .expert_groups = 4, .top_groups = 1}), HasSubstr("--top-k"));
  EXPECT_THAT(error({.shared_ffn = 64}), HasSubstr("no experts"));
  EXPECT_THAT(error({.model = "llama3-7b"}), HasSubstr("llama3-"));
  EXPECT_THAT(test::error_of([] { generate({}); }), HasSubstr("--layers"));
}

std::string order_of(const Pipeline& pipeline, std::int64_t stage) {
  std::string order;
  for (const Pass& pass : schedule_passes(pipeline, stage)) {
    order += static_cast<char>((pass.forward ? 'A' : 'a') + pass.chunk);
    order += std::to_string(pass.micro_batch);
  }
  return order;
}

TEST(PipelineSchedule, WarmsUpThenAlternates) {
  EXPECT_EQ(order_of({3, 1, 4}, 0), "A0A1A2a0A3a1a2a3");
  EXPECT_EQ(order_of({3, 1, 4}, 2), "A0a0A1a1A2a2A3a3");
  EXPECT_EQ(order_of({2, 2, 4}, 1), "A0A1B0b0B1b1A2a0A3a1B2b2B3b3a2a3");
}

}  // namespace
}  // namespace rankcast::generator
