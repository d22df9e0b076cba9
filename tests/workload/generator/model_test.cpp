#include "workload/generator/setup/model.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "workload/generator/setup/flops.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::generator {
namespace {

std::int64_t parameters_named(const char* name) {
  return parameters_of_model(make_model({.model = name, .mtp = 0}));
}

TEST(NamedModels, HaveTheirPublishedParameterCounts) {
  EXPECT_EQ(parameters_named("llama3-8b"), 8'030'261'248);
  EXPECT_EQ(parameters_named("Llama-3-70B"), 70'553'706'496);
  EXPECT_EQ(parameters_named("llama3.1-405b"), 405'853'388'800);
  EXPECT_EQ(parameters_named("mixtral-8x7b"), 46'702'792'704);
  EXPECT_EQ(parameters_named("qwen3-8b"), 8'190'735'360);
  EXPECT_EQ(parameters_named("qwen3-30b-a3b"), 30'532'122'624);
  EXPECT_NEAR(parameters_named("gpt3-175b"), 174.6e9, 0.1e9);
  EXPECT_NEAR(parameters_named("qwen3-32b"), 32.8e9, 0.1e9);
  EXPECT_NEAR(parameters_named("qwen3-235b-a22b"), 235e9, 0.5e9);
  EXPECT_NEAR(parameters_named("mixtral-8x22b"), 141e9, 0.5e9);
  EXPECT_NEAR(parameters_named("deepseek-v3"), 671e9, 0.1e9);
  EXPECT_NEAR(parameters_named("gpt-oss-120b"), 116.83e9, 0.01e9);
  EXPECT_NEAR(parameters_named("gpt-oss-20b"), 20.91e9, 0.01e9);
  EXPECT_NEAR(parameters_named("llama4-maverick"), 400e9, 1e9);
}

TEST(ModelFlops, FollowBothConventions) {
  const Model llama = make_model({.model = "llama3-8b"});
  EXPECT_NEAR(model_flops_per_token(llama, false), 57.9e9, 0.05e9);
  EXPECT_NEAR(model_flops_per_token(llama, true), 51.5e9, 0.05e9);
}

TEST(ModelLayers, AlternateAsTheModelSays) {
  const Model oss = make_model({.model = "gpt-oss-120b"});
  EXPECT_TRUE(oss.layer(0).is_local);
  EXPECT_FALSE(oss.layer(35).is_local);
  EXPECT_EQ(oss.visible_keys(oss.layer(0)), 126);  // The first 128 of 4,096 queries see half.
  const Model maverick = make_model({.model = "llama4-maverick"});
  EXPECT_FALSE(maverick.layer(0).has_experts);
  EXPECT_TRUE(maverick.layer(1).has_experts);
  const Model deepseek = make_model({.model = "deepseek-v3"});
  EXPECT_FALSE(deepseek.layer(2).has_experts);
  EXPECT_EQ(deepseek.layer(61), (LayerSpec{.has_experts = true, .predicts = true}));
}

std::vector<std::int64_t> layers_by_position(const TransformerOptions& options) {
  std::vector<std::int64_t> counts;
  for (const std::vector<Unit>& units : make_setup(make_model(options), options).chunks) {
    counts.push_back(std::ranges::count(units, Unit::Kind::layer, &Unit::kind));
  }
  return counts;
}

std::vector<std::int64_t> between_ends(std::int64_t first, std::size_t positions,
                                       std::int64_t middle, std::int64_t last) {
  std::vector<std::int64_t> counts(positions, middle);
  counts.front() = first;
  counts.back() = last;
  return counts;
}

TEST(StageLayers, AreWithheldFromTheEnds) {
  EXPECT_EQ(layers_by_position({.model = "llama3-405b", .pp = 16}), between_ends(7, 16, 8, 7));
  EXPECT_EQ(layers_by_position({.model = "llama3-405b", .pp = 16, .interleave = 8}),
            between_ends(0, 128, 1, 0));
  // The last stage has one layer of its own, and the one that predicts a second token.
  EXPECT_EQ(layers_by_position({.model = "deepseek-v3", .pp = 16}), between_ends(4, 16, 4, 2));
  EXPECT_EQ(layers_by_position({.model = "llama3-8b", .pp = 4, .stage_layers = "5, 9*2,9"}),
            between_ends(5, 4, 9, 9));
}

}  // namespace
}  // namespace rankcast::generator
