#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "plan/builtin/selector.h"

namespace rankcast::collectives {

/// The user's plans: which of them fits a call, and why the others never did.
class CustomPlans {
 public:
  CustomPlans(const SelectorOptions& options, Warnings& warnings);

  /// The plan that this node asks for, if any.
  SharedPlan named_by(const Node& node);
  /// `named` if it fits, or else the first of the general plans that does. Empty if none does.
  SharedPlan choose(const SharedPlan& named, const Request& request, std::uint32_t members);
  /// Notes a call that no custom plan can serve, for a reason that completes "it was not used:".
  void pass_over(const SharedPlan& named, Collective collective, const std::string& reason);

  [[nodiscard]] std::vector<UnusedPlan> unused() const;

 private:
  /// How near a plan came to running. The nearest miss is the one that is explained.
  enum class Fit : std::uint8_t {
    collective,
    members,
    root,
    placement,
    size,
    runtime,
    other,
    used
  };

  struct Record {
    SharedPlan plan;
    Fit best = Fit::collective;
    std::string reason;
  };

  Record& record_of(const SharedPlan& plan);
  [[nodiscard]] Record judge(const SharedPlan& plan, const Request& request, std::uint32_t members,
                             bool named) const;
  void note(const Record& outcome);

  const SelectorOptions& options_;
  Warnings& warnings_;
  std::map<std::string, SharedPlan> files_;
  std::vector<Record> records_;
};

}  // namespace rankcast::collectives
