#include "frontends/python/bindings.h"
#include "rankcast/jobs.h"

namespace rankcast::python {

void bind_jobs(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def(nb::init<WorkloadHandle, std::string, std::string, double, std::uint32_t,
                    std::vector<PlanHandle>, std::string>());
  nb::class_<JobSet>(module, "JobSet").def(nb::init<std::vector<Job>, std::uint64_t>());
  module.def("is_jobs_file", is_jobs_file);
  module.def("load_jobs", load_jobs, ReleaseGil());
  module.def(
      "run_jobs",
      [](const JobSet& jobs, RunOptions options, nb::handle progress) {
        connect_callbacks(options, progress);
        return run_jobs(jobs, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());
  module.def("jobs_report", [](const JobSet& jobs, const RunOptions& options) {
    return report_of(options, [&](const RunOptions& drawn) { return run_jobs(jobs, drawn); });
  });
}

}  // namespace rankcast::python
