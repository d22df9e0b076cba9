#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>

#include "rankcast/run.h"

namespace rankcast::python {

namespace nb = nanobind;

/// The options of `run` that `check` takes.
struct CheckOptions : RunOptions {};

/// For a function that touches no Python object, so that other threads can run meanwhile.
using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

/// A progress callback for work that runs without the GIL. About ten times a second it lets
/// Ctrl-C through and calls `callback(done, note)`, which may be None and must outlive the work.
std::function<void(const Progress&)> interruptible(nb::handle callback);

/// Sets the progress callback, and turns notices into warnings.
void connect_callbacks(SimulationOptions& options, nb::handle progress);

/// Runs again, only to draw the report.
nb::str report_of(RunOptions options, const std::function<RunResult(const RunOptions&)>& forecast);

/// Names come from users' files, so they need not be valid UTF-8.
nb::str decoded(const std::string& text);

template <typename Handle>
nb::list warnings_of(const Handle& handle) {
  nb::list warnings;
  for (const std::string& warning : handle.warnings()) {
    warnings.append(decoded(warning));
  }
  return warnings;
}

/// Binds a result with the two renderings from which the package makes its own result objects.
template <typename Result>
nb::class_<Result> bind_result(nb::module_& module, const char* name) {
  return nb::class_<Result>(module, name)
      .def("json", [](const Result& result) { return to_json(result); })
      .def("summary", [](const Result& result) { return decoded(summary(result)); });
}

void bind_capture(nb::module_& module);
void bind_inputs(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_lang(nb::module_& module);
void bind_options(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_search(nb::module_& module);
void bind_simulation(nb::module_& module);
void bind_tools(nb::module_& module);
void bind_synthesis(nb::module_& module);

}  // namespace rankcast::python
