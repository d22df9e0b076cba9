#include "frontends/python/bindings.h"
#include "rankcast/synthesis.h"

namespace rankcast::python {

void bind_synthesis(nb::module_& module) {
  bind_result<SynthesisResult>(module, "SynthesisResult").def_ro("plan", &SynthesisResult::plan);
  module.def(
      "synthesize",
      [](const std::string& collective, SynthesisOptions options, nb::handle progress) {
        options.progress = interruptible(progress);
        return synthesize(collective, options);
      },
      nb::arg(), nb::arg(), nb::arg().none(), ReleaseGil());
}

}  // namespace rankcast::python
