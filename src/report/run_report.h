#pragma once

#include <span>
#include <string>
#include <vector>

#include "rankcast/run.h"
#include "record/accounting.h"
#include "record/event_filter.h"
#include "record/link_heat.h"
#include "record/path_tracker.h"
#include "record/run_view.h"
#include "report/recording.h"

namespace rankcast::report {

/// A finished run.
struct RunReportSource {
  const RunView& run;
  const Accounting& accounting;
  const RunResult& result;
  const TrackedPath& path;
  const Recording& recording;
  const LinkHeat& heat;
  const EventFilter& filter;  ///< As the user gave it.
  std::span<const std::string> warnings;
  std::vector<std::string> notes;  ///< What the recording lacks.
};

std::string run_report(const RunReportSource& source);

}  // namespace rankcast::report
