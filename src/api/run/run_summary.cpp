#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "api/advise/advise.h"
#include "api/jobs/jobs_summary.h"
#include "api/run/training.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/run.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

using report::format_nanoseconds;

std::string_view meaning_of(std::string_view part) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> meanings{{
      {"compute", ""},
      {"recomputation", "compute that is repeated to save memory"},
      {"bubble", "waiting for another stage of the pipeline"},
      {"TP", "exposed tensor-parallel communication"},
      {"CP", "exposed context-parallel communication"},
      {"EP", "exposed expert-parallel communication"},
      {"DP", "exposed data-parallel communication"},
      {"PP", "exposed sends between stages"},
      {"host", "the GPU waits for the CPU"},
      {"stragglers", "waiting for slower ranks"},
      {"offload", "copies to and from the host's memory"},
      {"remote memory", ""},
  }};
  const auto* found = std::ranges::find(meanings, part, [](const auto& row) { return row.first; });
  return found != meanings.end() ? found->second : part == "idle" ? "" : "exposed communication";
}

std::string breakdown_section(const RunResult& result) {
  constexpr double least_shown_share = 0.0005;
  Table table("lrrl");
  for (const auto& [part, ns] : result.analysis.breakdown) {
    if (ns >= least_shown_share * result.finish_ns) {
      table.add({part, format_nanoseconds(ns), report::format_share(ns, result.finish_ns),
                 std::string(meaning_of(part))});
    }
  }
  const bool is_generated = result.training && result.training->parameters > 0;
  const bool invites_advice = is_generated && !result.advice && !table.empty() &&
                              result.analysis.breakdown.front().ns < 0.9 * result.finish_ns;
  return (table.empty() ? "" : "\nWhere the step goes, for the mean rank\n" + table.text("  ")) +
         (invites_advice ? "  --advise simulates changes that may shorten the step.\n" : "");
}

std::string rescaling_line(const RunResult& result) {
  std::string factors;
  for (const auto& [kind, scale] : result.kernel_scales) {
    factors += fmt::format("{}{} x {:.2f}", factors.empty() ? "" : ", ", kind, scale);
  }
  return fmt::format("Kernels    recorded on {}, and rescaled: {}\n", result.recorded_gpu, factors);
}

std::string plans_section(const RunResult& result) {
  constexpr std::size_t most_rows = 12;
  std::string text;
  Table table("lrrrl");
  table.add({"collective", "ranks", "calls", "size", "plan"});
  std::size_t left_out = 0;
  for (std::size_t i = 0; i < result.plans.size(); ++i) {
    const UsedPlan& plan = result.plans[i];
    if (i >= most_rows && plan.source.empty()) {
      ++left_out;
      continue;
    }
    const std::string least = format_size(Bytes(plan.least_bytes));
    const std::string most = format_size(Bytes(plan.most_bytes));
    table.add({plan.collective, std::to_string(plan.ranks), counted(plan.calls, ""),
               least == most ? least : least + " to " + most,
               plan.source.empty() ? plan.name : plan.name + " (" + plan.source + ")"});
  }
  text += result.plans.empty() ? "" : table.text("  ");
  text += left_out == 0 ? "" : fmt::format("  and {} more in --json\n", left_out);
  for (const SkippedPlan& plan : result.unused_plans) {
    text += fmt::format("  {} did not run: {}\n", plan.source.empty() ? plan.name : plan.source,
                        plan.reason);
  }
  return text.empty() ? "" : "\nPlans\n" + text;
}

}  // namespace

std::string summary(const RunResult& result) {
  if (!result.jobs.empty()) {
    return jobs_summary(result);
  }
  std::string text = fmt::format(
      "Workload   {} ({})\nCluster    {} ({}, {} network model)\nStep time  {}\n", result.workload,
      counted(result.ranks.size(), "rank"), result.cluster, counted(result.gpus, "GPU"),
      result.network_model, format_nanoseconds(result.finish_ns));
  text += result.kernel_scales.empty() ? "" : rescaling_line(result);
  text += result.training ? training_lines(*result.training) : "";
  text += breakdown_section(result);
  text += result.advice ? advice_summary(*result.advice, result.finish_ns) : "";
  text += report::analysis_summary(result.analysis, result.finish_ns);
  text += plans_section(result);
  return text;
}

}  // namespace rankcast
