#include <limits>

#include "base/error.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/cli/input_flags.h"
#include "frontends/cli/output_flags.h"
#include "rankcast/exec.h"

namespace rankcast::cli {
namespace {

int forecast_program(const Arguments& arguments) {
  ResultOutput output(arguments);
  ExecOptions options;
  read_simulation_flags(arguments, options);
  read_output_flags(arguments, options);
  options.algorithm = arguments.text("--algorithm");
  options.ranks = arguments.integer("--ranks", 1, std::numeric_limits<std::int32_t>::max());
  options.trace = arguments.text("--trace");
  options.virtual_clock = arguments.has("--virtual-clock");
  options.no_data = arguments.has("--no-data");
  options.timeout_seconds = arguments.number("--timeout", 0, std::numeric_limits<double>::max());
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
      .parameters =
          std::vector{
              rest("PROGRAM", "The program and its arguments.").required(),
              option("--ranks", "N", "The GPUs that it sees. The default is the whole cluster.")} +
          simulation_flags() +
          std::vector{
              option("--algorithm", "NAME", "The built-in algorithm wherever no plan fits."),
              option("--trace", "F",
                     "Save the calls for 'rankcast run': F.json, or F.et for Chakra."),
              flag("--virtual-clock", "Make the program's clocks follow simulated time."),
              flag("--no-data", "Time the calls without moving data, which spares the memory."),
              option("--timeout", "SECONDS",
                     "How long ranks may wait for one that may only be slow; 0 for no limit.")} +
          output_flags() + std::vector{json_option()},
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
