#include "api/search/recomputation.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>

#include "base/units.h"

namespace rankcast::layouts {
namespace {

/// The modules of a layer that a value of --recompute covers.
enum Module : std::uint8_t {
  scores = 1,
  norms = 2,
  latent = 4,
  mlp_first = 8,
  mlp_second = 16,
  expert_activation = 32,
  experts = 64,
  mlp_activation = 128,
};

struct ModuleSet {
  std::string_view value;
  unsigned modules = 0;
};

/// Each comes after those that it covers.
constexpr std::array<ModuleSet, 15> module_sets{{
    {"selective", scores},
    {"layernorm", norms},
    {"mla_up_proj", latent},
    {"moe_act", expert_activation},
    {"mlp_act", mlp_activation},
    {"layernorm,mlp_act", norms | mlp_activation},
    {"mlp_up", norms | mlp_activation | mlp_first},
    {"mlp", mlp_activation | mlp_first | mlp_second},
    {"selective,mlp_up", scores | norms | mlp_activation | mlp_first},
    {"mla_up_proj,moe_act", latent | expert_activation},
    {"layernorm,moe_act", norms | expert_activation},
    {"layernorm,mla_up_proj,moe_act", norms | latent | expert_activation},
    {"moe", expert_activation | experts},
    {"layernorm,moe", norms | expert_activation | experts},
    {"layernorm,mla_up_proj,moe", norms | latent | expert_activation | experts},
}};

/// Those whose recomputation saves this model memory.
unsigned modules_of(const generator::Model& model) {
  const generator::ExpertShape& shape = model.experts;
  const bool has_dense_mlp =
      shape.count == 1 || shape.dense_layers > 0 || shape.every > 1 || !shape.listed_dense.empty();
  return unsigned{norms} | (model.style.flash ? 0U : unsigned{scores}) |
         (model.latent.kv_rank > 0 ? unsigned{latent} : 0U) |
         (has_dense_mlp ? unsigned{mlp_activation | mlp_first | mlp_second} : 0U) |
         (shape.count > 1 ? unsigned{expert_activation | experts} : 0U);
}

}  // namespace

std::vector<Recomputing> ways_to_fit(const generator::Model& model, std::int64_t stages,
                                     const std::function<bool(const Recomputing&)>& fits) {
  std::vector<Recomputing> ways;
  std::vector<unsigned> enough;
  for (const auto& [value, modules] : module_sets) {
    const auto is_covered = [all = modules](unsigned some) { return (some & ~all) == 0; };
    if ((modules & ~modules_of(model)) == 0 && std::ranges::none_of(enough, is_covered) &&
        fits({std::string(value)})) {
      ways.push_back({std::string(value)});
      enough.push_back(modules);
    }
  }
  const auto counts = std::views::iota(std::int64_t{1}, divide_rounding_up(model.layers, stages));
  const auto fewest =
      std::ranges::partition_point(counts, [&](std::int64_t count) { return !fits({"", count}); });
  if (fewest != counts.end()) {
    ways.push_back({"", *fewest});
  } else if (ways.empty()) {
    ways.push_back({"full"});
  }
  return ways;
}

}  // namespace rankcast::layouts
