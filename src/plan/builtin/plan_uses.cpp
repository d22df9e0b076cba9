#include "plan/builtin/plan_uses.h"

#include <algorithm>

namespace rankcast::collectives {

PlanUse& PlanUses::add(const PlanUse& use) {
  const auto [entry, is_new] =
      uses_.try_emplace({use.collective, use.members, use.name, use.source}, use);
  PlanUse& record = entry->second;
  record.least_bytes = std::min(record.least_bytes, use.least_bytes);
  record.most_bytes = std::max(record.most_bytes, use.most_bytes);
  record.calls += is_new ? 0 : use.calls;
  return record;
}

std::vector<PlanUse> PlanUses::list() const {
  std::vector<PlanUse> list;
  list.reserve(uses_.size());
  for (const auto& [key, use] : uses_) {
    list.push_back(use);
  }
  std::ranges::stable_sort(list, {}, [](const PlanUse& use) {
    return std::tuple(use.collective, use.members, use.least_bytes);
  });
  return list;
}

}  // namespace rankcast::collectives
