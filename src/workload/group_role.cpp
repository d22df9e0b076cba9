#include "workload/group_role.h"

#include <array>
#include <utility>

namespace rankcast {

std::string_view name_of(GroupRole role) {
  constexpr std::array<std::string_view, 5> names{"TP", "CP", "EP", "DP", "PP"};
  return names[static_cast<std::size_t>(role)];
}

std::optional<GroupRole> role_of_group(std::string_view name) {
  constexpr std::string_view of_experts = "expert-";
  name.remove_prefix(name.starts_with(of_experts) ? of_experts.size() : 0);
  constexpr std::array<std::pair<std::string_view, GroupRole>, 6> stems{
      {{"tp", GroupRole::tensor},
       {"cp", GroupRole::context},
       {"ep", GroupRole::expert},
       {"dp", GroupRole::data},
       {"pp", GroupRole::pipeline},
       {"embedding", GroupRole::pipeline}}};
  for (const auto& [stem, role] : stems) {
    if (name.substr(0, name.find_first_of(".-")) == stem) {
      return role;
    }
  }
  return std::nullopt;
}

}  // namespace rankcast
