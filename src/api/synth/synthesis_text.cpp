#include <fmt/core.h>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/synthesis.h"

namespace rankcast {
namespace {

std::string trial_time(double time_us) { return format_time(round_to_time(time_us * 1e6)); }

}  // namespace

RANKCAST_JSON_KEYS(SynthesisTrial, name, built_in, time_us)
RANKCAST_JSON_KEYS(SynthesisResult, cluster, bytes, method, chunks, time_us, lower_bound_us,
                   algbw_gb_s, busbw_gb_s, best_built_in, trials)

std::string to_json(const SynthesisResult& result) {
  JsonDocument document("plan synth", result.warnings);
  JsonWriter& json = document.writer();
  json.key("collective").text(result.plan.collective()).key("ranks").integer(result.plan.ranks());
  if (result.trees_per_rank) {
    json.key("optimal_algbw_gb_s").number(*result.optimal_algbw_gb_s);
    json.key("packed_algbw_gb_s").number(*result.packed_algbw_gb_s);
    json.key("trees_per_rank").integer(*result.trees_per_rank);
  }
  write_keys(json, result);
  return document.finish();
}

std::string summary(const SynthesisResult& result) {
  const auto against = [&](double time_us) {
    return result.time_us > 0 ? fmt::format("{:.2f} x the plan's time", time_us / result.time_us)
                              : "";
  };
  Table table("lr");
  table.add({"Plan", trial_time(result.time_us),
             fmt::format("{}, {}, {:.4g} GB/s; proved correct", result.method,
                         counted(result.chunks, "chunk"), result.algbw_gb_s)});
  table.add({"Lower bound", trial_time(result.lower_bound_us), against(result.lower_bound_us)});
  table.add({"Best built-in", trial_time(result.best_built_in.time_us),
             result.best_built_in.name + (result.time_us > 0 ? ", " : "") +
                 against(result.best_built_in.time_us)});
  for (const SynthesisTrial& trial : result.trials) {
    if (!trial.built_in && trial.name != result.method) {
      table.add(
          {"Also tried", trial_time(trial.time_us), trial.name + ", " + against(trial.time_us)});
    }
  }
  std::string text = fmt::format(
      "{} of {} on {} of {}\n\n{}", result.plan.collective(), format_size(Bytes(result.bytes)),
      counted(result.plan.ranks(), "rank"), result.cluster, table.text());
  if (result.trees_per_rank.value_or(0) > 0) {
    text += fmt::format(
        "\nThe throughput optimum is {:.3f} GB/s, and {} for each rank can reach {:.3f} GB/s.\n",
        *result.optimal_algbw_gb_s, counted(*result.trees_per_rank, "tree"),
        *result.packed_algbw_gb_s);
    if (result.algbw_gb_s > *result.optimal_algbw_gb_s &&
        result.plan.collective() == "all_reduce") {
      text += "That is for a reduce-scatter followed by an all-gather, which this plan beats.\n";
    }
  }
  return text;
}

}  // namespace rankcast
