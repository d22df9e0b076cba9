#include "workload/generator/setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"
#include "workload/workload.h"

namespace rankcast::generator {
namespace {

constexpr std::array<Model, 5> named_models{{
    {"gpt3-175b", 96, 12'288, 49'152, 96, 96, 51'200, 2048},
    {"llama3-8b", 32, 4096, 14'336, 32, 8, 128'256, 8192, true, true},
    {"llama3-70b", 80, 8192, 28'672, 64, 8, 128'256, 8192, true, true},
    {"llama3-405b", 126, 16'384, 53'248, 128, 8, 128'256, 8192, true, true},
    {"mixtral-8x7b", 32, 4096, 14'336, 32, 8, 32'000, 4096, true, true, 8, 2},
}};

/// GPT-2's vocabulary, padded as Megatron-LM pads it for eight tensor-parallel ranks.
constexpr std::int64_t default_vocab = 51'200;
constexpr std::int64_t largest_dimension = 1 << 24;
constexpr std::int64_t most_experts = 4096;
/// Each pass of a micro-batch through a layer adds up to 30 nodes to a program.
constexpr double most_layer_passes = 500'000;

std::int64_t in_range(std::int64_t value, const std::string& flag,
                      std::int64_t most = largest_dimension) {
  if (value < 1 || value > most) {
    refuse(flag, fmt::format("{} is out of range", value),
           fmt::format("give a whole number from 1 to {}", most));
  }
  return value;
}

/// `otherwise` is zero if the flag has no default.
std::int64_t dimension(std::optional<std::int64_t> given, std::int64_t otherwise,
                       const std::string& flag) {
  if (!given && otherwise == 0) {
    refuse(
        flag, "it is missing",
        "give --layers, --hidden, --heads and --seq, or a named model such as --model llama3-8b");
  }
  return in_range(given.value_or(otherwise), flag);
}

void require_multiple(std::int64_t whole, std::string_view whole_name, std::int64_t part,
                      const std::string& part_name) {
  if (whole % part != 0) {
    refuse(part_name, fmt::format("{} does not divide {}, which is {}", part, whole_name, whole),
           "change one of them");
  }
}

Model named_model(std::string name) {
  // Llama 3.1 has the shapes of Llama 3.
  if (const std::size_t minor = name.find("3.1"); minor != std::string::npos) {
    name.erase(minor + 1, 2);
  }
  return named_models[choose(name, model_names(), "--model")];
}

Model make_model(const TransformerOptions& options) {
  Model model = options.model.empty() ? Model{.name = "transformer"} : named_model(options.model);
  model.layers = dimension(options.layers, model.layers, "--layers");
  model.hidden = dimension(options.hidden, model.hidden, "--hidden");
  model.ffn = dimension(options.ffn, model.ffn > 0 ? model.ffn : 4 * model.hidden, "--ffn");
  const bool grouped = model.kv_heads != model.heads;
  model.heads = dimension(options.heads, model.heads, "--heads");
  model.kv_heads =
      dimension(options.kv_heads, grouped ? model.kv_heads : model.heads, "--kv-heads");
  model.vocab = dimension(options.vocab, model.vocab > 0 ? model.vocab : default_vocab, "--vocab");
  model.seq = dimension(options.seq, model.seq, "--seq");
  model.gated = model.gated || options.gated;
  if (!options.attention.empty()) {
    constexpr std::array<std::string_view, 2> kinds{"unfused", "flash"};
    model.flash = choose(options.attention, kinds, "--attention") == 1;
  }
  model.experts = in_range(options.experts.value_or(model.experts), "--experts", most_experts);
  model.top_k = in_range(options.top_k.value_or(std::min<std::int64_t>(2, model.experts)),
                         "--top-k", model.experts);
  require_multiple(model.hidden, "--hidden", model.heads, "--heads");
  require_multiple(model.heads, "--heads", model.kv_heads, "--kv-heads");
  return model;
}

void check_parallelism(const Model& model, const TransformerOptions& options) {
  double ranks = 1;
  for (const auto& [degree, flag] :
       {std::pair(options.tp, "--tp"), std::pair(options.cp, "--cp"), std::pair(options.pp, "--pp"),
        std::pair(options.dp, "--dp")}) {
    ranks *= static_cast<double>(in_range(degree, flag, max_ranks));
  }
  if (ranks > max_ranks) {
    refuse("--tp, --cp, --pp and --dp", fmt::format("they make {:.0f} ranks", ranks),
           fmt::format("keep their product at or below {}", max_ranks));
  }
  require_multiple(model.heads, "--heads", options.tp, "--tp");
  require_multiple(model.seq, "--seq", options.cp, "--cp");
  if (options.sequence_parallel) {
    require_multiple(model.seq / options.cp, "the sequence that --sequence-parallel splits",
                     options.tp, "--tp");
  }
  require_multiple(model.experts, "--experts", in_range(options.ep, "--ep"), "--ep");
  require_multiple(options.dp, "--dp (expert groups lie within it)", options.ep, "--ep");
  if (!(options.expert_skew >= 0 && options.expert_skew <= 10) ||
      (options.expert_skew > 0 && model.experts == 1)) {
    refuse("--expert-skew", fmt::format("{} cannot be used", options.expert_skew),
           "give a number from 0 to 10, and more than one expert with --experts");
  }
  if (!(options.jitter >= 0 && options.jitter < 1)) {
    refuse("--jitter", fmt::format("{} is out of range", options.jitter),
           "give a fraction below 1, such as 0.03 for 3%");
  }
  if (options.bucket_bytes && *options.bucket_bytes < 1) {
    refuse("--bucket-size", fmt::format("{} is out of range", *options.bucket_bytes),
           "give a positive size, such as 256M");
  }
  if (options.bucket_bytes && options.fsdp) {
    refuse("--bucket-size", "--fsdp has no buckets, since it reduces each layer by itself",
           "leave out one of the two");
  }
}

void check_pipeline(const Setup& setup) {
  const auto [stages, chunks, micro_batches] = setup.pipeline;
  if (stages * chunks > setup.model.layers) {
    refuse(chunks > 1 ? "--interleave" : "--pp",
           fmt::format("{} cannot fill {} of {}", counted(setup.model.layers, "layer"),
                       counted(stages, "stage"), counted(chunks, "chunk")),
           "keep --pp times --interleave at or below --layers");
  }
  if (chunks > 1 && (stages == 1 || micro_batches % stages != 0)) {
    refuse("--interleave",
           fmt::format("the number of micro-batches is {}, on {}", micro_batches,
                       counted(stages, "stage")),
           "interleaving needs --pp above 1, and --global-batch a multiple of --micro-batch times "
           "--dp times --pp");
  }
  const std::int64_t roles = setup.options.expert_skew > 0 ? setup.options.ep : 1;
  const double passes =
      static_cast<double>(setup.model.layers * roles) * static_cast<double>(micro_batches);
  if (passes > most_layer_passes) {
    refuse("--global-batch",
           fmt::format("{} micro-batches of {} make too large a trace", micro_batches,
                       counted(setup.model.layers, "layer")),
           "it counts sequences, not tokens; lower it, or raise --micro-batch or --dp");
  }
}

}  // namespace

std::int64_t Setup::layers_at(std::int64_t position) const {
  const std::int64_t positions = last_position() + 1;
  const std::int64_t most = divide_rounding_up(model.layers, positions);
  const std::int64_t short_ones = most * positions - model.layers;
  const bool is_short = position < short_ones / 2 || positions - position <= (short_ones + 1) / 2;
  return most - (is_short ? 1 : 0);
}

std::vector<std::string_view> model_names() {
  std::vector<std::string_view> names;
  names.reserve(named_models.size());
  for (const Model& model : named_models) {
    names.push_back(model.name);
  }
  return names;
}

Setup make_setup(const TransformerOptions& options) {
  Setup setup{make_model(options), options};
  check_parallelism(setup.model, options);
  if (!options.recompute.empty()) {
    constexpr std::array<std::string_view, 3> modes{"none", "selective", "full"};
    setup.recompute = static_cast<Recompute>(choose(options.recompute, modes, "--recompute"));
  }
  const std::int64_t at_once = in_range(options.micro_batch, "--micro-batch", 1 << 16) * options.dp;
  setup.global_batch =
      in_range(options.global_batch.value_or(at_once * options.pp), "--global-batch", 1L << 32);
  if (setup.global_batch % at_once != 0) {
    refuse("--global-batch",
           fmt::format("{} is not a multiple of --micro-batch times --dp, which is {}",
                       setup.global_batch, at_once),
           fmt::format("give {}, for example", (setup.global_batch / at_once + 1) * at_once));
  }
  setup.pipeline = {options.pp, in_range(options.interleave, "--interleave"),
                    setup.global_batch / at_once};
  check_pipeline(setup);
  return setup;
}

Bytes checked_bytes(double bytes) {
  if (bytes > 0x1p56) {
    refuse("gen transformer", fmt::format("one rank would handle {:.3g} bytes at once", bytes),
           "check the model's sizes, --seq and --micro-batch");
  }
  return Bytes(static_cast<std::int64_t>(std::ceil(bytes)));
}

}  // namespace rankcast::generator
