#include "frontends/python/bindings.h"
#include "rankcast/plans.h"
#include "rankcast/reports.h"

namespace rankcast::python {

void bind_plans(nb::module_& module) {
  nb::class_<PlanHandle>(module, "PlanHandle")
      .def_prop_ro("name", [](const PlanHandle& self) { return decoded(self.name()); })
      .def_prop_ro("collective", &PlanHandle::collective)
      .def_prop_ro("ranks", &PlanHandle::ranks)
      .def_prop_ro("warnings", warnings_of<PlanHandle>)
      .def("report_html", [](const PlanHandle& self) { return decoded(report_html(self)); });
  bind_result<PlanCheck>(module, "PlanCheck");
  bind_result<PlanDescription>(module, "PlanDescription");
  bind_result<WrittenPlan>(module, "WrittenPlan");
  module.def("load_plan", load_plan, ReleaseGil());
  module.def("load_plans", load_plans, ReleaseGil());
  module.def("builtin_plan", builtin_plan, ReleaseGil());
  module.def("write_plan", write_plan, ReleaseGil());
  module.def("check_plan",
             nb::overload_cast<const PlanHandle&, const PlanCheckOptions&>(check_plan),
             ReleaseGil());
  module.def("check_plan",
             nb::overload_cast<const std::string&, const PlanCheckOptions&>(check_plan),
             ReleaseGil());
  module.def(
      "describe_plan",
      [](const PlanHandle& plan, std::optional<std::int64_t> bytes) {
        return describe_plan(plan, bytes.value_or(default_plan_bytes));
      },
      nb::arg(), nb::arg().none(), ReleaseGil());
}

}  // namespace rankcast::python
