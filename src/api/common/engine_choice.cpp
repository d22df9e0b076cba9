#include "api/common/engine_choice.h"

#include <vector>

#include "base/choice.h"
#include "base/error.h"

namespace rankcast {

EngineChoice choose_engine(const SimulationOptions& options, NetworkModel network) {
  if (options.skip_steady_states && network != NetworkModel::packet) {
    refuse("--skip-steady-states", "only the packet model has steady states to skip",
           "choose that model, or leave this out");
  }
  constexpr std::array<std::string_view, 2> engines{"fast", "reference"};
  EngineChoice choice{.is_reference = !options.engine.empty() &&
                                      choose(options.engine, engines, "--engine") == 1};
  std::vector<std::string_view> names{"all"};
  for (const FastPathName& path : fast_path_names) {
    names.push_back(path.name);
  }
  std::vector<std::string> disabled = options.disabled_fast_paths;
  if (choice.is_reference && network == NetworkModel::packet) {
    choice.is_reference = false;
    disabled.emplace_back("all");
  }
  for (const std::string& word : disabled) {
    const std::string_view name = names[choose(word, names, "--disable-fast-paths")];
    for (const FastPathName& path : fast_path_names) {
      choice.fast_paths.*path.is_on &= name != "all" && name != path.name;
    }
  }
  return choice;
}

std::string fast_path_list() {
  std::string list;
  for (const FastPathName& path : fast_path_names) {
    list.append(list.empty() ? "" : ", ").append(path.name);
  }
  return list;
}

}  // namespace rankcast
