#include <chrono>

#include "frontends/python/bindings.h"
#include "rankcast/error.h"
#include "rankcast/version.h"

namespace rankcast::python {
namespace {

/// The exception classes are written in Python, where they can be pickled and documented.
void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* name =
        error.kind() == ErrorKind::wrong_input ? "WrongInputError" : "UnusableInputError";
    const nb::object type = nb::module_::import_("rankcast.errors").attr(name);
    PyErr_SetObject(type.ptr(), decoded(error.what()).ptr());
  }
}

}  // namespace

nb::str decoded(const std::string& text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

std::function<void(const Progress&)> interruptible(nb::handle callback) {
  using Clock = std::chrono::steady_clock;
  return [callback, due = Clock::time_point()](const Progress& progress) mutable {
    if (Clock::now() < due) {
      return;
    }
    due = Clock::now() + std::chrono::milliseconds(100);
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
    if (!callback.is_none()) {
      callback(progress.done, decoded(progress.note));
    }
  };
}

}  // namespace rankcast::python

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables,performance-*): the macro's
// own.
NB_MODULE(_core, module) {
  using namespace rankcast::python;
  // Handles may be alive when the interpreter exits, in a notebook's history for one.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.def("version", rankcast::version);
  bind_inputs(module);
  bind_options(module);
  bind_plans(module);
  bind_lang(module);
  bind_simulation(module);
  bind_jobs(module);
  bind_search(module);
  bind_synthesis(module);
  bind_tools(module);
  bind_capture(module);
}
