#pragma once

#include <string>
#include <vector>

#include "rankcast/error.h"

namespace rankcast {

/// What a run works out and writes besides its result. An empty path writes nothing.
struct OutputOptions {
  std::string log;           ///< .csv or .jsonl
  std::string timeline;      ///< .json (Chrome's trace format) or .pftrace (Perfetto's)
  std::string report;        ///< .html
  bool keep_report = false;  ///< Put the report's HTML into the result, for a notebook.

  // These choose what the log, the timeline and the report's timeline hold.
  std::string events;        ///< Of "compute,collective,p2p,memory,plan-step,link", or "all".
  std::string event_ranks;   ///< Such as "0-3,8".
  std::string event_window;  ///< Such as "1ms:5ms".

  /// Whether to run a second time with a free network: "auto" (unless the run is very large),
  /// "always" or "never".
  std::string free_network;
};

/// Makes a timeline from a log that a run wrote, or from ASTRA-sim's log.log. Returns warnings.
std::vector<std::string> log_to_timeline(const std::string& log, const std::string& timeline);

}  // namespace rankcast
