#include "base/text.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/workloads.h"

namespace rankcast::cli {
namespace {

int convert_workload(const Arguments& arguments) {
  const ConvertResult result = convert(arguments.text("WORKLOAD"), arguments.text("OUT"),
                                       read_flags<WorkloadOptions>(arguments));
  print_warnings(result.warnings);
  print("Wrote " + counted(result.ranks, "rank") + " to " + result.written + "\n");
  return 0;
}

}  // namespace

Command convert_command() {
  return {
      .name = "convert",
      .summary = "Convert a workload to JSON or to Chakra's .et files",
      .details =
          "The result gives the same forecast, and keeps the attributes that Rankcast does not "
          "use.",
      .parameters = workload_flags() +
                    std::vector{positional("OUT",
                                           "NAME.json for one file, or NAME.et for NAME.0.et, "
                                           "NAME.1.et, ... with a comm_group.json beside them.")},
      .examples = {{"rankcast convert traces/step step.json", "Make one file to read and edit."},
                   {"rankcast convert step.json out/step.et",
                    "Make files for ASTRA-sim and Chakra's tools."}},
      .action = convert_workload,
  };
}

}  // namespace rankcast::cli
