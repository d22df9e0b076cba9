#include "workload/generator/setup/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "base/choice.h"
#include "base/error.h"
#include "base/text.h"

namespace rankcast::generator {
namespace {

/// A cast reads 16 bits and writes the narrow value in two layouts. Finding the scale from the
/// tensor itself takes another kernel, which reads it too.
constexpr std::array<Scaling, 6> scalings{{
    {"tensorwise", NumberType::fp8, 6, 2},
    {"delayed", NumberType::fp8, 4, 1},
    {"rowwise", NumberType::fp8, 10, 4, 0.85, 2},
    {"blockwise", NumberType::fp8, 4.2, 1, 0.9, 2},
    {"mxfp8", NumberType::fp8, 4.2, 1, 0.93, 2},
    {"nvfp4", NumberType::fp4, 6, 4, 1, 2},
}};

struct RecomputedModule {
  std::string_view name;
  Parts parts;
};

constexpr std::array<RecomputedModule, 12> recomputed_modules{{
    {"none", {}},
    {"selective", {Part::scores}},
    {"full", Parts::all()},
    {"selective-op",
     {Part::norm, Part::attention_out, Part::mlp_up, Part::mlp_activation,
      Part::expert_activation}},
    {"core_attn", {Part::scores}},
    {"layernorm", {Part::norm}},
    {"mla_up_proj", {Part::latent_up}},
    {"mlp_act", {Part::mlp_activation}},
    {"mlp_up", {Part::norm, Part::mlp_gate, Part::mlp_up, Part::mlp_activation}},
    {"mlp", {Part::mlp_gate, Part::mlp_up, Part::mlp_activation, Part::mlp_down}},
    {"moe_act", {Part::expert_activation}},
    {"moe", {Part::experts, Part::expert_activation}},
}};

template <typename Entry, std::size_t size>
const Entry& entry_named(std::string_view name, const std::array<Entry, size>& table,
                         const std::string& flag) {
  std::array<std::string_view, size> names;
  std::ranges::transform(table, names.begin(), &Entry::name);
  return table[choose(name, names, flag)];
}

/// The first choice is the default.
template <typename Choice>
Choice choice_of(const std::string& given, std::initializer_list<std::string_view> names,
                 const std::string& flag) {
  return static_cast<Choice>(given.empty() ? 0 : choose(given, {names.begin(), names.end()}, flag));
}

NumberType type_of(const std::string& given, std::initializer_list<NumberType> types,
                   const std::string& flag) {
  if (given.empty()) {
    return *types.begin();
  }
  std::vector<std::string_view> names;
  for (const NumberType type : types) {
    names.push_back(name_of(type));
  }
  return std::data(types)[choose(given, names, flag)];
}

Scaling read_scaling(const TransformerOptions& options) {
  using enum NumberType;
  const NumberType type = type_of(options.precision, {bf16, fp16, fp8, fp4}, "--precision");
  if (options.scaling.empty()) {
    const auto* first = std::ranges::find(scalings, type, &Scaling::type);
    return first != scalings.end() ? *first : Scaling();
  }
  const Scaling& scaling = entry_named(options.scaling, scalings, "--scaling");
  if (!options.precision.empty() && scaling.type != type) {
    refuse("--scaling",
           fmt::format("{} is for {}, not {}", scaling.name, name_of(scaling.type), name_of(type)),
           "change --precision or --scaling");
  }
  return scaling;
}

void read_types(const TransformerOptions& options, Features& features) {
  using enum NumberType;
  const auto bytes = [](NumberType type) { return ElementType(type).bytes(); };
  features.scaling = read_scaling(options);
  features.attention_type = type_of(options.attention_type, {bf16, fp8}, "--attention-type");
  features.gradient_bytes = bytes(type_of(options.gradient_type, {bf16, fp32}, "--gradient-type"));
  features.moment_bytes = bytes(type_of(options.moment_type, {fp32, bf16}, "--moment-type"));
  features.dispatch_bytes = bytes(type_of(options.dispatch_type, {bf16, fp8}, "--dispatch-type"));
  features.kept_bytes = bytes(type_of(options.kept_type, {bf16, fp8}, "--kept-type"));
  features.gathered_bytes =
      bytes(type_of(options.gathered_type, {bf16, fp8, fp4}, "--gathered-type"));
  if (features.gathered_bytes < features.scaling.element_bytes()) {
    refuse("--gathered-type",
           fmt::format("{} is narrower than the products, which are {}", options.gathered_type,
                       name_of(features.scaling.type)),
           "give --precision too");
  }
}

Parts read_recomputed(std::string list) {
  std::ranges::replace(list, '+', ',');
  Parts parts;
  for (const std::string_view name : split(list.empty() ? "none" : std::string_view(list), ',')) {
    parts.add(entry_named(trim(name), recomputed_modules, "--recompute").parts);
  }
  return parts;
}

double speed_of(std::optional<double> given, const std::string& flag) {
  if (given && !(*given >= 0.01 && *given <= 10)) {
    refuse(flag, fmt::format("{} is out of range", *given),
           "give a factor from 0.01 to 10, such as 0.8 for a fifth slower than usual");
  }
  return given.value_or(1);
}

}  // namespace

Features read_features(const TransformerOptions& options) {
  Features features{.recomputed = read_recomputed(options.recompute),
                    .context_exchange = choice_of<ContextExchange>(
                        options.cp_kind, {"all-gather", "ring", "all-to-all"}, "--cp-kind"),
                    .dispatcher = choice_of<Dispatcher>(
                        options.dispatcher, {"all-to-all", "deepep", "hybridep"}, "--dispatcher"),
                    .graphs = choice_of<CudaGraphs>(options.cuda_graphs,
                                                    {"none", "partial", "full"}, "--cuda-graphs"),
                    .tp_overlap = options.tp_overlap.value_or(false),
                    .dp_overlap = options.dp_overlap.value_or(true),
                    .gather_overlap = options.gather_overlap.value_or(options.fsdp),
                    .fused_elementwise = options.fused_elementwise.value_or(true),
                    .fused_loss = options.fused_loss.value_or(false),
                    .fused_experts = options.fused_experts.value_or(false),
                    .drops_tokens = options.drop_tokens.value_or(false),
                    .scatters_sends = options.scatter_sends.value_or(false),
                    .shards_optimizer = options.fsdp || options.distributed_optimizer,
                    .gathers_each_pass =
                        options.fsdp && !(options.keep_gathered.value_or(false) && options.pp > 1),
                    .product_speed = speed_of(options.product_speed, "--product-speed"),
                    .expert_speed = speed_of(options.expert_speed, "--expert-speed"),
                    .attention_speed = speed_of(options.attention_speed, "--attention-speed"),
                    .memory_speed = speed_of(options.memory_speed, "--memory-speed"),
                    .host_speed = speed_of(options.host_speed, "--host-speed")};
  read_types(options, features);
  return features;
}

}  // namespace rankcast::generator
