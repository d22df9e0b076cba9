#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "rankcast/diff.h"

namespace rankcast::cli {

Command diff_command() {
  return {
      .name = "diff",
      .summary = "Show what changed between two results, and where",
      .parameters = {positional("BEFORE", "A result that run, astra or exec wrote with --json."),
                     positional("AFTER", "Another one."), json_option()},
      .examples = {{"rankcast diff ring.json tree.json",
                    "See which collectives, ranks and links account for a change in step time."}},
      .action =
          [](const Arguments& arguments) {
            ResultOutput output(arguments);
            output.deliver(diff_files(arguments.text("BEFORE"), arguments.text("AFTER")));
            return 0;
          },
  };
}

}  // namespace rankcast::cli
