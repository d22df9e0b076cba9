#include "api/jobs/jobs_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/run/budget.h"
#include "base/table.h"
#include "base/text.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

using report::format_nanoseconds;

/// "0-7, 16-23, ..."
std::string shortened(const std::string& ranges) {
  constexpr std::size_t widest = 24;
  return ranges.size() <= widest ? ranges
                                 : ranges.substr(0, ranges.rfind(',', widest - 5)) + ", ...";
}

std::string jobs_table(const RunResult& result) {
  Table table("lrrrrrrl");
  table.add({"job", "ranks", "start", "finish", "time", "alone", "slowdown", "GPUs"});
  for (const JobResult& job : result.jobs) {
    table.add({job.name, counted(job.ranks, ""), format_nanoseconds(job.start_ns),
               format_nanoseconds(job.finish_ns), format_nanoseconds(job.finish_ns - job.start_ns),
               format_nanoseconds(job.alone_ns), fmt::format("{:.3f}x", job.slowdown),
               shortened(job.gpus)});
  }
  return table.text("  ");
}

std::string causes_table(const RunResult& result) {
  constexpr std::size_t most_named = 3;
  Table table("lrll");
  table.add({"job", "lost", "to", "most at"});
  bool is_any_slowed = false;
  for (const JobResult& job : result.jobs) {
    if (job.slowed_by.empty()) {
      continue;
    }
    is_any_slowed = true;
    const double lost = job.finish_ns - job.start_ns - job.alone_ns;
    std::string others;
    for (std::size_t i = 0; i < std::min(job.slowed_by.size(), most_named); ++i) {
      others += fmt::format("{}{} {:.0f}%", i == 0 ? "" : ", ", job.slowed_by[i].job,
                            100 * job.slowed_by[i].delay_ns / lost);
    }
    table.add(
        {job.name, format_nanoseconds(lost),
         others + (job.slowed_by.size() > most_named ? ", ..." : ""),
         job.slowed_at.front().link +
             (job.slowing_links > 1 ? fmt::format(" (of {} links)", job.slowing_links) : "")});
  }
  return is_any_slowed ? "\nWhat the jobs cost each other\n" + table.text("  ") : "";
}

std::string budgets(const RunResult& result) {
  std::string text;
  for (const JobResult& job : result.jobs) {
    if (const std::string lines = job.training ? budget_lines(*job.training) : ""; !lines.empty()) {
      text += fmt::format("\nJob        {}\n{}", job.name, lines);
    }
  }
  return text;
}

}  // namespace

std::string jobs_summary(const RunResult& result) {
  return fmt::format(
      "Jobs       {} ({}, {})\nCluster    {} ({}, {} network model)\nFinish     {}\n\n{}{}",
      result.workload, counted(std::ssize(result.jobs), "job"),
      counted(std::ssize(result.ranks), "rank"), result.cluster, counted(result.gpus, "GPU"),
      result.network_model, format_nanoseconds(result.finish_ns), jobs_table(result),
      causes_table(result) + budgets(result));
}

}  // namespace rankcast
