#include "frontends/python/bindings.h"
#include "rankcast/bench.h"
#include "rankcast/diff.h"
#include "rankcast/reports.h"
#include "rankcast/run.h"

namespace rankcast::python {
namespace {

void connect_callbacks(SimulationOptions& options, nb::handle progress) {
  options.progress = interruptible(progress);
  options.notice = [](const std::string& text) {
    const nb::gil_scoped_acquire gil;
    nb::module_::import_("rankcast.errors").attr("warn")(nb::make_tuple(decoded(text)));
  };
}

void bind_options(nb::module_& module) {
  nb::class_<SimulationOptions>(module, "SimulationOptions")
      .def_rw("cluster", &SimulationOptions::cluster)
      .def_rw("system", &SimulationOptions::system)
      .def_rw("plans", &SimulationOptions::plans)
      .def_rw("network_model", &SimulationOptions::network_model)
      .def_rw("engine", &SimulationOptions::engine)
      .def_rw("disabled_fast_paths", &SimulationOptions::disabled_fast_paths);
  nb::class_<RunOptions, SimulationOptions>(module, "RunOptions")
      .def(nb::init<>())
      .def_rw("remote_memory", &RunOptions::remote_memory)
      .def_rw("algorithm", &RunOptions::algorithm)
      .def_rw("compute", &RunOptions::compute)
      .def_rw("compute_scale", &RunOptions::compute_scale)
      .def_rw("replay", &RunOptions::replay)
      .def_rw("comm_scale", &RunOptions::comm_scale)
      .def_rw("log", &RunOptions::log)
      .def_rw("timeline", &RunOptions::timeline)
      .def_rw("report", &RunOptions::report)
      .def_rw("keep_report", &RunOptions::keep_report)
      .def_rw("events", &RunOptions::events)
      .def_rw("event_ranks", &RunOptions::event_ranks)
      .def_rw("event_window", &RunOptions::event_window)
      .def_rw("free_network", &RunOptions::free_network);
  nb::class_<BenchOptions, SimulationOptions>(module, "BenchOptions")
      .def(nb::init<>())
      .def_rw("ranks", &BenchOptions::ranks)
      .def_rw("algorithms", &BenchOptions::algorithms)
      .def_rw("min_bytes", &BenchOptions::min_bytes)
      .def_rw("max_bytes", &BenchOptions::max_bytes)
      .def_rw("step_factor", &BenchOptions::step_factor)
      .def_rw("root", &BenchOptions::root);
}

}  // namespace

void bind_simulation(nb::module_& module) {
  bind_options(module);
  bind_result<RunResult>(module, "RunResult").def("report_html", [](const RunResult& self) {
    return decoded(self.report_html);
  });
  bind_result<BenchResult>(module, "BenchResult").def("report_html", [](const BenchResult& self) {
    return decoded(report_html(self));
  });
  bind_result<DiffResult>(module, "DiffResult");
  module.def("diff",
             [](const RunResult& before, const RunResult& after) { return diff(before, after); });
  module.def(
      "run",
      [](const WorkloadHandle& workload, RunOptions options, nb::handle progress) {
        connect_callbacks(options, progress);
        return run(workload, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());
  module.def(
      "bench",
      [](const std::string& collective, BenchOptions options, nb::handle progress) {
        connect_callbacks(options, progress);
        return bench(collective, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());
}

}  // namespace rankcast::python
