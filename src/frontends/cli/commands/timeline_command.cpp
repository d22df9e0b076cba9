#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "rankcast/outputs.h"

namespace rankcast::cli {

Command timeline_command() {
  return {
      .name = "timeline",
      .summary = "Make a timeline from a saved log, Rankcast's or ASTRA-sim's",
      .parameters = {positional("LOG", "A file that --log wrote, or ASTRA-sim's log/log.log."),
                     option("-o,--output", "F",
                            "F.json for Chrome's trace format, or F.pftrace for Perfetto's.")
                         .required()},
      .examples = {{"rankcast timeline events.csv -o step.pftrace", "Draw a log of Rankcast's."},
                   {"rankcast timeline log/log.log -o step.json",
                    "Draw a run of ASTRA-sim that had \"trace-enabled\": 1."}},
      .action =
          [](const Arguments& arguments) {
            print_warnings(log_to_timeline(arguments.text("LOG"), arguments.text("-o")));
            print("Wrote " + arguments.text("-o") + ". Perfetto's viewer opens it.\n");
            return 0;
          },
  };
}

}  // namespace rankcast::cli
