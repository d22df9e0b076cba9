#include <utility>

#include "frontends/python/bindings.h"
#include "rankcast/bench.h"
#include "rankcast/diff.h"
#include "rankcast/reports.h"
#include "rankcast/run.h"
#include "rankcast/transformer.h"

namespace rankcast::python {

void connect_callbacks(SimulationOptions& options, nb::handle progress) {
  options.progress = interruptible(progress);
  options.notice = [](const std::string& text) {
    const nb::gil_scoped_acquire gil;
    nb::module_::import_("rankcast.errors").attr("warn")(nb::make_tuple(decoded(text)));
  };
}

nb::str report_of(RunOptions options, const std::function<RunResult(const RunOptions&)>& forecast) {
  options.keep_report = true;
  options.log = options.timeline = options.report = "";
  connect_callbacks(options, nb::none());
  const std::string page = [&] {
    const nb::gil_scoped_release released;
    return forecast(options).report_html;
  }();
  return decoded(page);
}

void bind_simulation(nb::module_& module) {
  module.def("transformer", transformer, ReleaseGil());
  bind_result<RunResult>(module, "RunResult").def("brief_json", [](RunResult& self) {
    auto ranks = std::exchange(self.ranks, {});
    auto collectives = std::exchange(self.analysis.collectives, {});
    std::string json = to_json(self);
    self.ranks = std::move(ranks);
    self.analysis.collectives = std::move(collectives);
    return json;
  });
  module.def("run_report", [](const WorkloadHandle& workload, const RunOptions& options) {
    return report_of(options, [&](const RunOptions& drawn) { return run(workload, drawn); });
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
