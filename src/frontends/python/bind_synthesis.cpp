#include "frontends/python/bindings.h"
#include "rankcast/synthesis.h"

namespace rankcast::python {

void bind_synthesis(nb::module_& module) {
  nb::class_<SynthesisOptions>(module, "SynthesisOptions")
      .def(nb::init<>())
      .def_rw("cluster", &SynthesisOptions::cluster)
      .def_rw("ranks", &SynthesisOptions::ranks)
      .def_rw("method", &SynthesisOptions::method)
      .def_rw("bytes", &SynthesisOptions::bytes)
      .def_rw("chunks", &SynthesisOptions::chunks)
      .def_rw("root", &SynthesisOptions::root)
      .def_rw("seed", &SynthesisOptions::seed)
      .def_rw("taccl_topology", &SynthesisOptions::taccl_topology)
      .def_rw("sketch", &SynthesisOptions::sketch)
      .def_rw("time_limit_s", &SynthesisOptions::time_limit_s)
      .def_rw("pin_routes", &SynthesisOptions::pin_routes)
      .def_rw("messages_only", &SynthesisOptions::messages_only);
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
