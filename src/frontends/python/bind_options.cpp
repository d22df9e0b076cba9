#include <algorithm>

#include "api/options/tables.h"
#include "frontends/python/bindings.h"
#include "rankcast/astra.h"
#include "rankcast/bench.h"
#include "rankcast/calibrate.h"
#include "rankcast/capture.h"
#include "rankcast/exec.h"
#include "rankcast/plans.h"
#include "rankcast/run.h"
#include "rankcast/search.h"
#include "rankcast/synthesis.h"
#include "rankcast/transformer.h"

namespace rankcast::python {
namespace {

/// The annotation of a keyword, in the names of python/rankcast/_keywords.pyi.
template <typename Value>
std::string annotation(const Option& option, Value* /*field*/) {
  using enum Option::Form;
  if constexpr (std::is_same_v<Value, bool>) {
    return "bool";
  } else if constexpr (std::is_integral_v<Value>) {
    return option.form == size ? "int | str" : "int";
  } else if constexpr (std::is_floating_point_v<Value>) {
    return option.form == count ? "float | str" : "float";
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return option.form == input_file || option.form == output_file ? "PathLike" : "str";
  } else if constexpr (std::is_same_v<Value, ClusterHandle>) {
    return "ClusterLike";
  } else if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
    return "str | Sequence[str]";
  } else {
    return annotation(option, static_cast<typename Value::value_type*>(nullptr));
  }
}

std::string annotation(const Option& /*option*/, const PlanFiles& /*field*/) { return "PlansLike"; }

/// For each option: its keyword, its annotation and its help.
nb::list describe(const Options& table) {
  nb::list rows;
  for (const Option& option : table) {
    rows.append(nb::make_tuple(
        option.keyword(),
        std::visit([&](const auto& field) { return annotation(option, field); }, option.field),
        (option.form == Option::Form::negation ? "If false: " : "") + option.help));
  }
  return rows;
}

/// `item` is a handle, or the bytes of a word as it would be typed.
void set_item(const Option& option, nb::handle item) {
  if (nb::isinstance<nb::bytes>(item)) {
    const auto word = nb::borrow<nb::bytes>(item);
    option.set({word.c_str(), word.size()}, option.keyword());
  } else if (const auto* files = std::get_if<PlanFiles>(&option.field)) {
    files->plans->push_back(nb::cast<PlanHandle>(item));
  } else if (auto* const* cluster = std::get_if<ClusterHandle*>(&option.field)) {
    **cluster = nb::cast<ClusterHandle>(item);
  } else {
    *std::get<std::optional<ClusterHandle>*>(option.field) = nb::cast<ClusterHandle>(item);
  }
}

void set_items(const Options& table, const nb::dict& items_by_keyword) {
  for (const auto [key, items] : items_by_keyword) {
    const auto keyword = nb::cast<std::string>(key);
    const auto option = std::ranges::find(table, keyword, &Option::keyword);
    if (option == table.end()) {
      throw nb::key_error(keyword.c_str());
    }
    for (const nb::handle item : items) {
      set_item(*option, item);
    }
  }
}

using rankcast::options_of;
Options options_of(CheckOptions& options) { return input_options_of(options); }

template <typename Struct>
nb::class_<Struct> bind_table(nb::module_& module, const char* name) {
  return nb::class_<Struct>(module, name)
      .def(nb::init<>())
      .def("set", [](Struct& self, const nb::dict& items) { set_items(options_of(self), items); })
      .def_static("describe", [] {
        Struct defaults;
        return describe(options_of(defaults));
      });
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_table<WorkloadOptions>(module, "WorkloadOptions");
  bind_table<TransformerOptions>(module, "TransformerOptions");
  bind_table<CaptureOptions>(module, "CaptureOptions");
  bind_table<RunOptions>(module, "RunOptions");
  bind_table<SearchOptions>(module, "SearchOptions");
  bind_table<BenchOptions>(module, "BenchOptions");
  bind_table<AstraOptions>(module, "AstraOptions");
  bind_table<CalibrateOptions>(module, "CalibrateOptions");
  bind_table<CheckOptions>(module, "CheckOptions");
  bind_table<ExecOptions>(module, "ExecOptions");
  bind_table<PlanOptions>(module, "PlanOptions");
  bind_table<PlanCheckOptions>(module, "PlanCheckOptions");
  bind_table<BuiltinPlanOptions>(module, "BuiltinPlanOptions");
  bind_table<PlanWriteOptions>(module, "PlanWriteOptions");
  bind_table<SynthesisOptions>(module, "SynthesisOptions");
}

}  // namespace rankcast::python
