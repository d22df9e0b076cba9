#include "base/unit_text.h"
#include "io/read_log.h"
#include "python/bindings.h"
#include "rankcast/clusters.h"
#include "rankcast/inputs.h"
#include "rankcast/workloads.h"

namespace rankcast::python {
namespace {

void bind_workloads(nb::module_& module) {
  nb::class_<WorkloadHandle>(module, "WorkloadHandle")
      .def_prop_ro("name", [](const WorkloadHandle& self) { return decoded(self.name()); })
      .def_prop_ro("ranks", &WorkloadHandle::ranks)
      .def_prop_ro("warnings", warnings_of<WorkloadHandle>);
  nb::class_<WorkloadOptions>(module, "WorkloadOptions")
      .def(nb::init<>())
      .def_rw("groups", &WorkloadOptions::groups)
      .def_rw("ranks", &WorkloadOptions::ranks)
      .def_rw("time_unit", &WorkloadOptions::time_unit);
  module.def(
      "load_workload",
      [](const std::string& path, const WorkloadOptions& options) {
        return WorkloadHandle(path, options);
      },
      ReleaseGil());
  module.def(
      "save_workload",
      [](const WorkloadHandle& workload, const std::string& path) {
        return save(workload, path).warnings;
      },
      ReleaseGil());
}

void bind_clusters(nb::module_& module) {
  nb::class_<ClusterHandle>(module, "ClusterHandle").def(nb::init<std::string>());
  bind_result<ClusterDescription>(module, "ClusterDescription");
  module.def(
      "describe_cluster",
      [](const std::string& spec, std::uint32_t ranks) {
        return describe_cluster(spec, {.ranks = ranks});
      },
      ReleaseGil());
}

/// Paths cross as bytes, since a file's name need not be UTF-8.
void bind_read_log(nb::module_& module) {
  nb::class_<ReadLog>(module, "ReadLog").def(nb::init<>()).def("stamps", [](const ReadLog& self) {
    nb::dict stamps;
    for (const auto& [path, stamp] : self.stamps()) {
      stamps[nb::bytes(path.data(), path.size())] = stamp;
    }
    return stamps;
  });
  module.def("stamp_of", [](const nb::bytes& path) { return stamp_of(path.c_str()); });
}

}  // namespace

void bind_inputs(nb::module_& module) {
  module.def("parse_size", [](const std::string& text, const std::string& place) {
    return parse_size(text, place).count();
  });
  module.def("parse_nanoseconds", [](const std::string& text, const std::string& place) {
    return to_nanoseconds(parse_time(text, place));
  });
  bind_workloads(module);
  bind_clusters(module);
  bind_read_log(module);
}

}  // namespace rankcast::python
