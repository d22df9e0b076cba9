#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/collective.h"
#include "base/units.h"
#include "plan/plan.h"

namespace rankcast::collectives {

/// The calls that one plan served on groups of one size.
struct PlanUse {
  std::string name;
  std::string source;  ///< Empty for a built-in plan.
  Collective collective = Collective::all_reduce;
  std::uint32_t members = 0;
  Bytes least_bytes;
  Bytes most_bytes;
  std::uint64_t calls = 0;
};

/// A tally of the plans that ran.
class PlanUses {
 public:
  /// Merges a use into its record, whose address stays the same.
  PlanUse& add(const PlanUse& use);
  /// The record of a plan, widened to this size. It counts no call.
  PlanUse& of(const plan::Plan& plan, Collective collective, Bytes bytes) {
    return add({plan.name, plan.source, collective, plan.members, bytes, bytes});
  }
  /// Sorted by collective, members and size.
  [[nodiscard]] std::vector<PlanUse> list() const;

 private:
  std::map<std::tuple<Collective, std::uint32_t, std::string, std::string>, PlanUse> uses_;
};

}  // namespace rankcast::collectives
