#include <fmt/core.h>

#include <algorithm>

#include "api/run/training.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/run.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

using report::format_nanoseconds;

std::string breakdown_section(const RunResult& result) {
  const RankResult& slowest = result.ranks[result.slowest_rank];
  const auto mean = [&](double RankResult::* field) {
    double sum = 0;
    for (const RankResult& rank : result.ranks) {
      sum += rank.*field;
    }
    return sum / static_cast<double>(result.ranks.size());
  };
  const auto share = [](double part, double whole) {
    return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
  };
  Table table("lrrrr");
  table.add({"", "mean of ranks", "", fmt::format("slowest: rank {}", slowest.rank), ""});
  const auto add_row = [&](const char* label, double RankResult::* field) {
    table.add({label, format_nanoseconds(mean(field)),
               share(mean(field), mean(&RankResult::finish_ns)), format_nanoseconds(slowest.*field),
               share(slowest.*field, slowest.finish_ns)});
  };
  add_row("compute", &RankResult::compute_ns);
  add_row("  hiding communication", &RankResult::hidden_comm_ns);
  add_row("exposed communication", &RankResult::exposed_comm_ns);
  add_row("  waiting for others", &RankResult::waiting_ns);
  add_row("other (CPU, memory, idle)", &RankResult::other_ns);
  add_row("finish", &RankResult::finish_ns);
  return "\n" + table.text("  ");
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
  std::string text = fmt::format(
      "Workload   {} ({})\nCluster    {} ({}, {} network model)\nStep time  {}\n", result.workload,
      counted(result.ranks.size(), "rank"), result.cluster, counted(result.gpus, "GPU"),
      result.network_model, format_nanoseconds(result.finish_ns));
  text += result.kernel_scales.empty() ? "" : rescaling_line(result);
  text += result.training ? training_lines(*result.training) : "";
  text += result.ranks.empty() ? "" : breakdown_section(result);
  text += report::analysis_summary(result.analysis, result.finish_ns);
  text += plans_section(result);
  return text;
}

}  // namespace rankcast
