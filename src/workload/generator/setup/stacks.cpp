#include "workload/generator/setup/stacks.h"

#include <algorithm>
#include <iterator>

#include "base/choice.h"

namespace rankcast::generator {
namespace {

struct NamedStack {
  std::string_view name;
  std::string_view yaml;
};

constexpr NamedStack named_stacks[] = {
#include "named_stacks.inc"
};

}  // namespace

std::vector<std::string_view> stack_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(named_stacks, std::back_inserter(names), &NamedStack::name);
  return names;
}

Config read_stack(const std::string& name_or_path) {
  if (name_or_path.find_first_of("./") != std::string::npos) {
    return read_yaml(name_or_path);
  }
  const NamedStack& named = named_stacks[choose(name_or_path, stack_names(), "--stack")];
  return parse_yaml(named.yaml, "stack " + std::string(named.name));
}

}  // namespace rankcast::generator
