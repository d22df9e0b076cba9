#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "plan/lower.h"
#include "plan/quotient.h"
#include "plan/schedule.h"

namespace rankcast::plan {

/// The ways to renumber a plan's members that change no time, on a network that they fit too.
struct Symmetry {
  /// Any way that keeps nodes together. A lane then exchanges messages with one peer only, or the
  /// plan has nothing but signals.
  bool is_total = false;
  /// With members' numbers written in digits of these sizes, the fastest first: adding the same
  /// digits to all, without a carry. Empty if that is no symmetry.
  std::vector<std::uint32_t> digits;
};

/// One class of members, and one of pairs for each distance in these digits.
Quotient quotient_of_shifts(std::span<const std::uint32_t> digits);

/// A symmetric plan at one size, before it is lowered. An exchange among thousands has too many
/// messages to list, but an engine needs only one of each class that the network allows.
class Outline {
 public:
  Outline(std::shared_ptr<const Plan> plan, Bytes whole_buffer, Costs costs, Symmetry symmetry);

  [[nodiscard]] const Symmetry& symmetry() const { return symmetry_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }

  /// Its members are the classes of members, but its paths keep the ends of the quotient's pairs.
  [[nodiscard]] Schedule of_classes(const Quotient& quotient) const;
  [[nodiscard]] const std::shared_ptr<const Schedule>& in_full() const;

 private:
  std::shared_ptr<const Plan> plan_;
  Bytes whole_buffer_;
  Costs costs_;
  Symmetry symmetry_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Schedule> full_;
};

/// A schedule that has an outline in place of its lanes. The plan must have several members.
Schedule outlined(std::shared_ptr<const Plan> plan, Bytes whole_buffer, const Costs& costs,
                  Symmetry symmetry);

/// About how many ops in_full would have.
std::int64_t ops_in_full(const Schedule& schedule);

/// The schedule with all its lanes.
inline std::shared_ptr<const Schedule> in_full(const std::shared_ptr<const Schedule>& schedule) {
  return schedule->outline ? schedule->outline->in_full() : schedule;
}

}  // namespace rankcast::plan
