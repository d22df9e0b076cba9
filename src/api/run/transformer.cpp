#include "api/run/transformer.h"

#include <algorithm>
#include <concepts>
#include <variant>

#include "api/options/tables.h"
#include "base/choice.h"
#include "workload/generator/generator.h"
#include "workload/generator/setup/model_config.h"
#include "workload/generator/setup/stacks.h"

namespace rankcast {
namespace {

/// The two are the same option of two structs.
bool have_equal_values(const Option& one, const Option& other) {
  return std::visit(
      [&]<typename Field>(const Field& field) {
        if constexpr (std::same_as<Field, std::optional<ClusterHandle>*>) {
          return false;
        } else if constexpr (requires { *field == *field; }) {
          return *field == *std::get<Field>(other.field);
        } else {
          return false;
        }
      },
      one.field);
}

}  // namespace

TransformerOptions apply_stack(TransformerOptions options) {
  if (options.stack.empty()) {
    return options;
  }
  const Config stack = generator::read_stack(options.stack);
  TransformerOptions defaults;
  const Options given = options_of(options);
  const Options untouched = options_of(defaults);
  std::vector<std::string_view> flags;
  for (const Option& option : given) {
    flags.push_back(std::string_view(option.flag).substr(2));
  }
  for (const Config& entry : stack.entries()) {
    const std::size_t index = choose(entry.key, flags, entry.place);
    if (have_equal_values(given[index], untouched[index])) {
      given[index].set(entry.text(), entry.place);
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
  return {generator::generate_transformer(
              generator::make_setup(generator::make_model(complete), complete)),
          {}};
}

}  // namespace rankcast
