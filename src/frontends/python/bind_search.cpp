#include "frontends/python/bindings.h"
#include "rankcast/reports.h"
#include "rankcast/search.h"

namespace rankcast::python {

void bind_search(nb::module_& module) {
  bind_result<SearchResult>(module, "SearchResult")
      .def("report_html", [](const SearchResult& self) { return decoded(report_html(self)); });
  nb::class_<LayoutTrial>(module, "LayoutTrial")
      .def_ro("cluster", &LayoutTrial::cluster)
      .def_ro("flags", &LayoutTrial::flags);
  nb::class_<LayoutSearch>(module, "LayoutSearch")
      .def("next", &LayoutSearch::next, ReleaseGil())
      .def("record", &LayoutSearch::record, ReleaseGil())
      .def("record_failure", &LayoutSearch::record_failure)
      .def("simulate_rest", &LayoutSearch::simulate_rest, ReleaseGil())
      .def("finish", &LayoutSearch::finish, ReleaseGil());
  module.def(
      "start_search",
      [](SearchOptions options, nb::handle progress) {
        options.progress = interruptible(progress);
        return LayoutSearch(options);
      },
      nb::arg(), nb::arg().none(), ReleaseGil(), nb::keep_alive<0, 2>());
  module.def(
      "time_trial",
      [](SearchOptions options, std::size_t cluster, const std::vector<std::string>& flags) {
        options.progress = interruptible(nb::none());
        return time_trial(options, {.cluster = cluster, .flags = flags});
      },
      ReleaseGil());
}

}  // namespace rankcast::python
