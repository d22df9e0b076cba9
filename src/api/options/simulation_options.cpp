#include <fmt/format.h>

#include "api/common/engine_choice.h"
#include "api/options/tables.h"
#include "rankcast/run.h"

namespace rankcast {

Option cluster_option(Option::Field cluster) {
  return {"--cluster", "C", std::move(cluster),
          "A preset (dgx-a100:nodes=4; by default dgx-h100, or a profile's own GPU), a shape "
          "(ring:8, torus:4x4x4, "
          "switch:8,bandwidth=50GB/s,latency=500ns) or a file. See 'rankcast cluster list'."};
}

Options simulation_options(SimulationOptions& options, const std::string& collective) {
  using enum Option::Form;
  return {
      cluster_option(&options.cluster),
      Option{"--system", "FILE", &options.system,
             "ASTRA-sim's system.json: its algorithms, roofline figures and custom plans apply."}
          .as(input_file),
      Option{"--plan", "FILE|DIR", PlanFiles{&options.plans, collective},
             "A custom collective plan, or a folder of them."}
          .named("plans"),
      {"--network-model", "M", &options.network_model,
       "flow (the default) shares links fairly, ideal shares nothing, store-forward queues "
       "whole messages, and packet simulates switches and congestion control."},
      {"--skip-steady-states", "", &options.skip_steady_states,
       "Let the packet model jump ahead while all rates are steady. The times are approximate."},
      {"--engine", "E", &options.engine,
       "fast (the default) or reference: slow, with the same results."},
      Option{
          "--disable-fast-paths", "LIST", &options.disabled_fast_paths,
          fmt::format(
              "Turn off shortcuts of the fast engine, which changes no result: all, or some of {}.",
              fast_path_list())}
          .as(comma_list),
  };
}

Options output_options(OutputOptions& options) {
  using enum Option::Form;
  return {
      Option{"--report", "F.html", &options.report,
             "Write a report that opens in a browser, offline."}
          .as(output_file),
      Option{"--timeline", "F", &options.timeline,
             "Write a timeline of all ranks: F.json for Chrome's format, F.pftrace for Perfetto's."}
          .as(output_file),
      Option{"--log", "F", &options.log, "Write a row for each event: F.csv or F.jsonl."}.as(
          output_file),
      {"--events", "LIST", &options.events,
       "What these three hold: compute, collective, p2p, memory, plan-step, link or all."},
      {"--event-ranks", "LIST", &options.event_ranks, "Only the events of these ranks: 0-3,8."},
      {"--event-window", "FROM:UNTIL", &options.event_window,
       "Only the events of this time: 1ms:5ms."},
      {"--free-network", "WHEN", &options.free_network,
       "Whether to run again with a free network, to bound any gain: auto, always or never."},
  };
}

Options input_options_of(RunOptions& options) {
  return simulation_options(options) +
         Options{
             {"--algorithm", "NAME", &options.algorithm,
              "The built-in algorithm of every collective that no plan fits: ring, tree, direct, "
              "halving-doubling, hierarchical, ... The default depends on the size."},
             Option{"--remote-memory", "FILE", &options.remote_memory,
                    "ASTRA-sim's remote-memory file, for memory nodes."}
                 .as(Option::Form::input_file),
             {"--compute", "HOW", &options.compute,
              "recorded (the default) uses a node's duration if it has one; roofline uses its "
              "FLOPs and bytes."},
             {"--compute-scale", "X", &options.compute_scale,
              "Multiply GPU compute times: 0.5 is twice as fast."},
             {"--host-scale", "X", &options.host_scale,
              "Multiply the host's times: 0 leaves only the GPU and the network."},
             {"--recorded-on", "C", &options.recorded_on,
              "A cluster with the GPU that the trace was recorded on, if the trace does not name "
              "it. "
              "Kernels are rescaled from that GPU to the one of --cluster."},
             {"--replay", "", &options.replay,
              "Give communication its recorded time, and do not simulate it."},
             {"--comm-scale", "X", &options.comm_scale,
              "Multiply the communication times that are replayed."},
         };
}

Options options_of(RunOptions& options) {
  return input_options_of(options) + planning_options(options) + output_options(options);
}

}  // namespace rankcast
