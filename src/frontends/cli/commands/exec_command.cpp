#include "base/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/option_flags.h"
#include "rankcast/exec.h"

namespace rankcast::cli {
namespace {

int forecast_program(const Arguments& arguments) {
  ResultOutput output(arguments);
  auto options = read_flags<ExecOptions>(arguments);
  options.output_to_stderr = arguments.text("--json") == "-";
  options.notice = [](const std::string& text) { print_to_stderr("note: " + text + "\n"); };
  const ExecResult result = exec(arguments.all("PROGRAM"), options);
  if (result.forecast) {
    output.deliver(*result.forecast);
    if (result.status != 0) {
      print_to_stderr("error: " + options.trace +
                      ": the trace was not saved; a warning says why\n");
    }
  } else {
    print_to_stderr("error: the program failed with status " + std::to_string(result.status) +
                    ", so there is no forecast\n");
  }
  return result.status;
}

int print_compiler_flags(const Arguments& arguments) {
  const std::string folder = stand_in_folder();
  const bool nccl1 = arguments.has("--nccl1");
  std::string flags;
  if (arguments.has("--cflags")) {
    flags += (nccl1 ? " -I" + folder + "/include/nccl1" : "") + " -I" + folder + "/include";
  }
  if (arguments.has("--libs")) {
    flags += " -L" + folder + " -Wl,-rpath," + folder + (nccl1 ? " -l:libnccl.so.1" : " -lnccl") +
             " -lcudart";
  }
  if (flags.empty()) {
    refuse("rankcast config", "it is not said which flags to print",
           "give --cflags, --libs or both");
  }
  print(flags.substr(1) + "\n");
  return 0;
}

}  // namespace

Command exec_command() {
  return {
      .name = "exec",
      .summary = "Run an NCCL program on simulated GPUs",
      .details =
          "Collectives move real data by the plans that are timed. Ranks may be threads or "
          "processes. Kernels cannot run: a program declares their time with rankcastCompute.",
      .parameters = std::vector{rest("PROGRAM", "The program and its arguments.")} +
                    flags_of<ExecOptions>() + std::vector{json_option()},
      .examples = {{"rankcast exec --cluster dgx-h100 -- ./my_nccl_program",
                    "Check its values, and forecast its time."},
                   {"rankcast exec --ranks 16 --trace calls.et -- mpirun -np 16 ./train",
                    "Record a job of two nodes, to replay it on other clusters."},
                   {"rankcast exec --virtual-clock --no-data -- all_reduce_perf -g 8 -c 0 -e 1G",
                    "Have nccl-tests print simulated times."}},
      .action = forecast_program,
  };
}

Command config_command() {
  return {
      .name = "config",
      .summary = "Print the compiler flags for the NCCL and CUDA stand-ins",
      .parameters = {flag("--cflags", "The flags that find the headers."),
                     flag("--libs", "The flags that link the libraries."),
                     flag("--nccl1", "For NCCL 1, and not NCCL 2.")},
      .examples = {{"rankcast config --cflags --libs",
                    "All that cc needs after the source files."}},
      .action = print_compiler_flags,
  };
}

}  // namespace rankcast::cli
