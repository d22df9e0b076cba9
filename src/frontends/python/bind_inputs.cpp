#include "base/unit_text.h"
#include "frontends/python/bindings.h"
#include "rankcast/clusters.h"
#include "rankcast/inputs.h"
#include "rankcast/workloads.h"

namespace rankcast::python {
namespace {

/// Paths cross as bytes, since a file's name need not be UTF-8.
template <auto find>
nb::list files_behind(const nb::bytes& name) {
  nb::list files;
  for (const std::string& path : find(std::string(name.c_str(), name.size()))) {
    files.append(nb::bytes(path.data(), path.size()));
  }
  return files;
}

void bind_workloads(nb::module_& module) {
  nb::class_<WorkloadHandle>(module, "WorkloadHandle")
      .def_prop_ro("name", [](const WorkloadHandle& self) { return decoded(self.name()); })
      .def_prop_ro("ranks", &WorkloadHandle::ranks)
      .def_prop_ro("warnings", warnings_of<WorkloadHandle>);
  module.def("workload_files", files_behind<workload_files>);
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
  module.def("cluster_files", files_behind<cluster_files>);
  module.def(
      "describe_cluster",
      [](const std::string& spec, std::uint32_t ranks) {
        return describe_cluster(spec, {.ranks = ranks});
      },
      ReleaseGil());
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
}

}  // namespace rankcast::python
