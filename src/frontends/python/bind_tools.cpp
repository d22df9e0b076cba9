#include "frontends/python/bindings.h"
#include "rankcast/astra.h"
#include "rankcast/calibrate.h"
#include "rankcast/clusters.h"
#include "rankcast/exec.h"
#include "rankcast/workloads.h"

namespace rankcast::python {

void bind_tools(nb::module_& module) {
  bind_result<CheckResult>(module, "CheckResult");
  module.def(
      "check",
      [](const std::string& path, const WorkloadOptions& reading, const CheckOptions& options) {
        return check(path, reading, options);
      },
      ReleaseGil());
  module.def(
      "convert",
      [](const std::string& from, const std::string& to, const WorkloadOptions& reading) {
        return convert(from, to, reading).warnings;
      },
      ReleaseGil());
  module.def("log_to_timeline", log_to_timeline, ReleaseGil());

  bind_result<ClusterList>(module, "ClusterList");
  module.def("list_clusters", list_clusters);

  bind_result<CalibrateResult>(module, "CalibrateResult").def_ro("yaml", &CalibrateResult::yaml);
  module.def(
      "calibrate",
      [](const std::vector<std::string>& files, CalibrateOptions options, nb::handle progress) {
        options.progress = interruptible(progress);
        return calibrate(files, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());

  nb::class_<AstraResult, RunResult>(module, "AstraResult")
      .def("summary", [](const AstraResult& self) { return decoded(summary(self)); });
  module.def(
      "astra",
      [](const std::string& workload, const WorkloadOptions& reading, AstraOptions options,
         nb::handle progress) {
        options.progress = interruptible(progress);
        return run_astra(workload, reading, options);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());

  nb::class_<ExecResult>(module, "ExecResult")
      .def_ro("status", &ExecResult::status)
      .def_ro("forecast", &ExecResult::forecast);
  module.def(
      "exec",
      [](const std::vector<std::string>& command, ExecOptions options, std::string stand_ins) {
        options.stand_ins = std::move(stand_ins);
        return exec(command, options);
      },
      ReleaseGil());
}

}  // namespace rankcast::python
