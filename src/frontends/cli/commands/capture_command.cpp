#include "base/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/capture.h"

namespace rankcast::cli {
namespace {

int capture_script(const Arguments& arguments) {
  ResultOutput output(arguments);
  auto options = read_flags<CaptureOptions>(arguments);
  if (options.output.empty()) {
    refuse("rankcast capture", "it is not said where to write the step", "give -o step.json");
  }
  options.notice = [](const std::string& text) { print_to_stderr("note: " + text + "\n"); };
  output.deliver(capture(arguments.all("COMMAND"), options));
  return 0;
}

}  // namespace

Command capture_command() {
  return {
      .name = "capture",
      .summary = "Write one step of a PyTorch script as a workload, with no GPU",
      .details =
          "The script runs unchanged on stand-ins for CUDA and NCCL, as one rank of each class, "
          "until two of its steps agree. It needs PyTorch's usual build for CUDA 13.",
      .parameters =
          std::vector{rest("COMMAND", "What one rank runs, such as: python train.py ARGS")} +
          flags_of<CaptureOptions>() + std::vector{json_option()},
      .examples = {{"rankcast capture --ranks 64 -o step.json -- python train.py --batch 8",
                    "Then forecast it with 'rankcast run step.json'."}},
      .action = capture_script,
  };
}

}  // namespace rankcast::cli
