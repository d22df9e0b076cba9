#include "rankcast/reports.h"

#include "base/io/file_guard.h"
#include "rankcast/outputs.h"
#include "results/report/page.h"
#include "results/report/plan_drawing.h"
#include "results/timeline/log_reader.h"
#include "results/timeline/timeline_file.h"

namespace rankcast {

std::string report_html(const BenchResult& result) {
  return report::html_page(report::PageKind::bench, to_json(result));
}

std::string report_html(const PlanHandle& plan) {
  return report::plan_report(*plan.shared(), plan.warnings());
}

std::vector<std::string> log_to_timeline(const std::string& log, const std::string& timeline) {
  const FileGuard guard;
  Warnings warnings;
  TimelineFile file(timeline, "--output");
  read_log(log, file, warnings);
  file.commit(warnings.messages());
  return warnings.messages();
}

}  // namespace rankcast
