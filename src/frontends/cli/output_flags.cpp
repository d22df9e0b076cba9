#include "frontends/cli/output_flags.h"

#include "base/error.h"
#include "base/text.h"

namespace rankcast::cli {
namespace {

void refuse_nameless_outputs(const Arguments& arguments, std::initializer_list<std::string> flags) {
  for (const std::string& flag : flags) {
    if (const std::string path = arguments.text(flag);
        arguments.has(flag) && (path.empty() || path == "-")) {
      refuse(flag, quote(path) + " is not the name of a file", "name the file to write");
    }
  }
}

}  // namespace

std::vector<Parameter> output_flags() {
  return {
      report_option(),
      option(
          "--timeline", "F",
          "Write a timeline of all ranks: F.json for Chrome's format, F.pftrace for Perfetto's."),
      option("--log", "F", "Write a row for each event: F.csv or F.jsonl."),
      option("--events", "LIST",
             "What these three hold: compute, collective, p2p, memory, plan-step, link or all."),
      option("--event-ranks", "LIST", "Only the events of these ranks: 0-3,8."),
      option("--event-window", "FROM:UNTIL", "Only the events of this time: 1ms:5ms."),
      option("--free-network", "WHEN",
             "Whether to run again with a free network, to bound any gain: auto, always or never."),
  };
}

void read_output_flags(const Arguments& arguments, OutputOptions& options) {
  refuse_nameless_outputs(arguments, {"--report", "--timeline", "--log"});
  options.report = arguments.text("--report");
  options.timeline = arguments.text("--timeline");
  options.log = arguments.text("--log");
  options.events = arguments.text("--events");
  options.event_ranks = arguments.text("--event-ranks");
  options.event_window = arguments.text("--event-window");
  options.free_network = arguments.text("--free-network");
}

Parameter report_option() {
  return option("--report", "F.html", "Write a report that opens in a browser, offline.");
}

ReportOutput::ReportOutput(const Arguments& arguments) {
  refuse_nameless_outputs(arguments, {"--report"});
  if (arguments.has("--report")) {
    file_.emplace(arguments.text("--report"));
  }
}

}  // namespace rankcast::cli
