#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "plan/plan.h"
#include "plan/steps.h"

namespace rankcast::collectives {

using plan::Expr;

/// A place in one of a member's own buffers.
struct Region {
  plan::Buffer buffer = plan::Buffer::input;
  Expr offset;

  [[nodiscard]] Region at(const Expr& chunks) const { return {buffer, offset + chunks}; }
  operator plan::Operand() const { return plan::local(buffer, offset); }
};

class RoleDraft;

/// One lane of a role that is being written, with the lanes that it forks.
class LaneBuilder {
 public:
  /// All that a lane builder had done at some point.
  using Mark = std::vector<plan::Dependency>;

  explicit LaneBuilder(RoleDraft& role);

  void add(plan::Step step);
  void move(std::vector<plan::Operand> sources, std::vector<plan::Operand> destinations,
            const Expr& chunks);
  void copy(const plan::Operand& source, const plan::Operand& destination, const Expr& chunks);
  /// The count must not depend on the index of an enclosing loop.
  void repeat(const Expr& count, const std::function<void(const Expr& index)>& body,
              bool is_feed_forward = false);

  /// Runs the branches side by side, and goes on when all are done. A given branch always gets the
  /// same lane, so it may go on using a connection in a later call. Not for use inside a loop or
  /// a branch.
  void fork(std::uint32_t branches, const std::function<void(LaneBuilder&, std::uint32_t)>& body);
  [[nodiscard]] Mark mark() const;
  void wait_for(const Mark& mark);
  /// The next step does not wait for the branches of the last fork.
  void forget_branches() { pending_.clear(); }

  // A role serves every member for which these questions have the same answers.
  bool less(const Expr& a, const Expr& b);
  bool equal(const Expr& a, const Expr& b) { return !less(a, b) && !less(b, a); }

  Region new_scratch(std::int64_t chunks);
  /// Members agree on the number of their n-th semaphore of a family, whatever their roles.
  std::int64_t new_semaphore(std::uint32_t family);

 private:
  void append(plan::Step step, const Expr& unrolled_steps);

  RoleDraft* role_;
  std::int64_t lane_ = -1;  ///< Taken at the first step, so that no lane is empty.
  Expr steps_;              ///< With loops unrolled.
  Mark pending_;
  std::vector<std::pair<std::vector<plan::Step>, Expr>> open_loops_;
  std::vector<std::unique_ptr<LaneBuilder>> branches_;
};

/// Fills plan.roles and plan.role_of, calling `write` once for each distinct role.
void write_roles(plan::Plan& plan, const std::function<void(RoleDraft&)>& write);

}  // namespace rankcast::collectives
