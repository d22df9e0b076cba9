#include "frontends/python/bindings.h"
#include "rankcast/capture.h"

namespace rankcast::python {

void bind_capture(nb::module_& module) {
  bind_result<CaptureResult>(module, "CaptureResult").def_ro("workload", &CaptureResult::workload);
  module.def(
      "capture",
      [](const std::vector<std::string>& command, CaptureOptions options, std::string stand_ins) {
        options.stand_ins = std::move(stand_ins);
        return capture(command, options);
      },
      ReleaseGil());
}

}  // namespace rankcast::python
