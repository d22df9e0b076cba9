#pragma once

#include <span>
#include <string>
#include <vector>

#include "rankcast/run.h"
#include "results/analysis/accounting.h"
#include "results/analysis/event_filter.h"
#include "results/analysis/link_heat.h"
#include "results/analysis/path_tracker.h"
#include "results/analysis/run_view.h"
#include "results/packets/packet_watcher.h"
#include "results/report/recording.h"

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
  const PacketWatcher* packets = nullptr;
};

/// The ranks that the timeline would draw if all were recorded. It does not read the recording.
std::vector<Rank> ranks_to_show(const RunReportSource& source);

std::string run_report(const RunReportSource& source);

}  // namespace rankcast::report
