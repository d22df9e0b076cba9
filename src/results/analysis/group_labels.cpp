#include "results/analysis/group_labels.h"

#include <map>
#include <string_view>

#include "workload/group_role.h"

namespace rankcast {
namespace {

std::string_view stem_of_name(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789 ._-:#/") + 1);
}

}  // namespace

std::vector<std::string> label_groups(std::span<const Group> groups) {
  std::vector<std::string> labels(groups.size());
  std::map<std::string_view, std::size_t> namesakes;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (const auto role = role_of_group(groups[index].name)) {
      labels[index] = name_of(*role);
    } else {
      ++namesakes[stem_of_name(groups[index].name)];
    }
  }
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (labels[index].empty()) {
      const std::string_view name = groups[index].name;
      const std::string_view stem = stem_of_name(name);
      labels[index] = !stem.empty() && namesakes[stem] == 1 ? name : stem;
    }
  }
  return labels;
}

}  // namespace rankcast
