#include "frontends/cli/input_flags.h"

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "rankcast/plans.h"

namespace rankcast::cli {

Parameter cluster_option() {
  return option("--cluster", "C",
                "A preset (dgx-h100, the default; dgx-a100:nodes=4), a shape (ring:8, torus:4x4x4, "
                "switch:8,bandwidth=50GB/s,latency=500ns) or a file. See 'rankcast cluster list'.");
}

std::vector<Parameter> workload_flags() {
  return {
      positional(
          "WORKLOAD",
          "A prefix (w for w.0.et, w.1.et, ...), a folder, one rank's file, or a single JSON "
          "or text file. Any of them may be compressed."),
      option("--groups", "FILE",
             "The members of each communicator. The default is a comm_group.json beside the rank "
             "files."),
      option("--ranks", "N", "For a text workload, or for one rank's trace that stands for all."),
      option("--time-unit", "UNIT",
             "Of the times in a JSON workload that states none: ns (the default), us, ms or s."),
  };
}

WorkloadOptions workload_options(const Arguments& arguments) {
  return {.groups = arguments.text("--groups"),
          .ranks = arguments.integer("--ranks", 1, std::numeric_limits<std::int32_t>::max()),
          .time_unit = arguments.text("--time-unit")};
}

std::vector<Parameter> simulation_flags() {
  return {
      cluster_option(),
      option("--system", "FILE",
             "ASTRA-sim's system.json: its algorithms, roofline figures and custom plans apply."),
      option("--plan", "FILE|DIR", "A custom collective plan, or a folder of them.").repeated(),
      option("--network-model", "M",
             "flow (the default) shares links fairly, ideal shares nothing, and store-forward "
             "queues whole messages."),
      option("--engine", "E", "fast (the default) or reference: slow, with the same results."),
      option("--disable-fast-paths", "LIST",
             "Turn off shortcuts of the fast engine, which changes no result: all, or some of "
             "reuse-collectives, run-ahead, skip-periods, propagate-rates and fold-ranks."),
  };
}

void read_simulation_flags(const Arguments& arguments, SimulationOptions& options,
                           const std::string& collective) {
  if (arguments.has("--cluster") && trim(arguments.text("--cluster")).empty()) {
    refuse("--cluster", "its value is empty", "name a preset, a shape or a file");
  }
  options.cluster = arguments.text("--cluster");
  options.system = arguments.text("--system");
  options.network_model = arguments.text("--network-model");
  options.engine = arguments.text("--engine");
  for (const std::string& path : arguments.all("--plan")) {
    for (PlanHandle& plan : load_plans(path, collective)) {
      options.plans.push_back(std::move(plan));
    }
  }
  for (const std::string& list : arguments.all("--disable-fast-paths")) {
    for (const std::string_view name : split(list, ',')) {
      options.disabled_fast_paths.emplace_back(name);
    }
  }
}

std::vector<Parameter> run_flags() {
  return simulation_flags() +
         std::vector{
             option("--algorithm", "NAME",
                    "The built-in algorithm of every collective that no plan fits: ring, tree, "
                    "direct, halving-doubling, hierarchical, ... The default depends on the size."),
             option("--remote-memory", "FILE", "ASTRA-sim's remote-memory file, for memory nodes."),
             option("--compute", "HOW",
                    "recorded (the default) uses a node's duration if it has one; roofline uses "
                    "its FLOPs and bytes."),
             option("--compute-scale", "X", "Multiply GPU compute times: 0.5 is twice as fast."),
             flag("--replay", "Give communication its recorded time, and do not simulate it."),
             option("--comm-scale", "X", "Multiply the communication times that are replayed."),
         };
}

RunOptions run_options(const Arguments& arguments) {
  constexpr double any = std::numeric_limits<double>::max();
  RunOptions options;
  read_simulation_flags(arguments, options);
  options.algorithm = arguments.text("--algorithm");
  options.remote_memory = arguments.text("--remote-memory");
  options.compute = arguments.text("--compute");
  options.compute_scale = arguments.number("--compute-scale", 0, any).value_or(1);
  options.replay = arguments.has("--replay");
  options.comm_scale = arguments.number("--comm-scale", 0, any).value_or(1);
  return options;
}

void show_progress(SimulationOptions& options, ProgressLine& line) {
  options.progress = [&line](const Progress& progress) {
    line.update(progress.done, progress.note);
  };
  options.notice = [](const std::string& text) { print_to_stderr("note: " + text + "\n"); };
}

}  // namespace rankcast::cli
