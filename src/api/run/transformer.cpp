#include "api/run/transformer.h"

#include <concepts>
#include <optional>
#include <variant>

#include "api/options/tables.h"
#include "api/run/kept_options.h"
#include "base/choice.h"
#include "workload/generator/generator.h"
#include "workload/generator/setup/model_config.h"
#include "workload/generator/setup/stacks.h"

namespace rankcast {
namespace {

/// Empty for an option whose default cannot be told from the same value given by the user.
std::optional<bool> is_left_open(const Option& option) {
  return std::visit(
      []<typename Field>(const Field& field) -> std::optional<bool> {
        if constexpr (std::same_as<Field, std::string*>) {
          return field->empty();
        } else if constexpr (requires { field->has_value(); }) {
          return !field->has_value();
        } else {
          return std::nullopt;
        }
      },
      option.field);
}

}  // namespace

TransformerOptions apply_stack(TransformerOptions options) {
  if (options.stack.empty()) {
    return options;
  }
  const Config stack = generator::read_stack(options.stack);
  const Options given = options_of(options);
  std::vector<std::string_view> flags;
  for (const Option& option : given) {
    flags.push_back(std::string_view(option.flag).substr(2));
  }
  for (const Config& entry : stack.entries()) {
    const Option& option = given[choose(entry.key, flags, entry.place)];
    const std::optional<bool> is_open = is_left_open(option);
    if (!is_open || option.flag == "--stack") {
      refuse(entry.place, "a stack cannot set " + option.flag, "give it as a flag of its own");
    }
    if (*is_open) {
      option.set(entry.text(), entry.place);
    }
  }
  options.stack.clear();
  return options;
}

std::vector<std::string> transformer_models() {
  const std::vector<std::string_view> names = generator::model_names();
  return {names.begin(), names.end()};
}

std::vector<std::string> transformer_stacks() {
  const std::vector<std::string_view> names = generator::stack_names();
  return {names.begin(), names.end()};
}

WorkloadHandle transformer(const TransformerOptions& options) {
  const TransformerOptions complete = apply_stack(options);
  Workload workload = generator::generate_transformer(
      generator::make_setup(generator::make_model(complete), complete));
  keep_options(workload, options);
  return {std::move(workload), {}};
}

}  // namespace rankcast
