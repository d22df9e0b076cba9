#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/proof/step_relations.h"

namespace rankcast::plan {

/// A plan's steps at one scale, their links, and one complete run of them.
class ControlFlow {
 public:
  /// There is a run only if no fault is added.
  ControlFlow(const Plan& plan, Scale scale, Faults& faults);
  /// Throws wrong_input if there is no complete run.
  explicit ControlFlow(const Plan& plan, Scale scale = {});
  ControlFlow(const ControlFlow&) = delete;
  ControlFlow& operator=(const ControlFlow&) = delete;
  ~ControlFlow() = default;

  [[nodiscard]] const Unrolled& flat() const { return flat_; }
  [[nodiscard]] const StepRelations& links() const { return links_; }
  [[nodiscard]] std::span<const std::uint32_t> order() const { return order_; }
  /// If true, the plan cannot hang on full connections at any size.
  [[nodiscard]] bool fits_connections() const { return fits_connections_; }
  /// The steps of its own member that a step follows directly, apart from the one before it: its
  /// dependencies and, at a barrier, what the other lanes have done.
  [[nodiscard]] std::vector<std::uint32_t> local_causes(std::uint32_t step) const;
  /// The signal that releases a wait, or `nobody` if the initial value does. The semaphore must not
  /// be shared.
  [[nodiscard]] std::uint32_t releasing_signal(std::uint32_t wait) const;

 private:
  void run(Faults& faults);

  Faults own_faults_;
  Unrolled flat_;
  StepRelations links_;
  std::vector<std::uint32_t> order_;
  bool fits_connections_ = false;
  std::vector<std::uint32_t> released_by_;  ///< By step; empty if there is no semaphore.
};

}  // namespace rankcast::plan
