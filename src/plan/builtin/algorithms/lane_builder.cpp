#include "plan/builtin/algorithms/lane_builder.h"

#include <array>
#include <map>
#include <optional>

namespace rankcast::collectives {
namespace {

/// A node of the decision tree that sorts members into roles: a question, or a role at a leaf.
struct Fork {
  Expr difference;  ///< The answer is whether this is negative.
  std::array<std::unique_ptr<Fork>, 2> next;
  std::optional<std::uint32_t> role;
};

bool is_negative(const Expr& value, std::int64_t member) {
  return value.evaluate({member, {}}) < 0;
}

std::optional<std::uint32_t> find_role(const Fork* fork, std::int64_t member) {
  while (fork != nullptr && !fork->role) {
    fork = fork->next[is_negative(fork->difference, member) ? 1 : 0].get();
  }
  return fork == nullptr ? std::nullopt : fork->role;
}

using SemaphoreNumbers = std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t>;

}  // namespace

/// A role, written by following one member that has it.
class RoleDraft {
 public:
  RoleDraft(std::int64_t member, std::unique_ptr<Fork>& root, SemaphoreNumbers& semaphores)
      : member_(member), fork_(&root), semaphores_(&semaphores) {}

  plan::Role& role() { return role_; }

  bool ask(const Expr& difference) {
    const bool answer = is_negative(difference, member_);
    if (!difference.is_constant()) {
      reach_fork().difference = difference;
      fork_ = &reach_fork().next[answer ? 1 : 0];
    }
    return answer;
  }

  Fork& reach_fork() {
    if (!*fork_) {
      *fork_ = std::make_unique<Fork>();
    }
    return **fork_;
  }

  std::int64_t new_semaphore(std::uint32_t family) {
    const auto unused = static_cast<std::int64_t>(semaphores_->size());
    return semaphores_->try_emplace({family, taken_[family]++}, unused).first->second;
  }

 private:
  plan::Role role_;
  std::int64_t member_;
  std::unique_ptr<Fork>* fork_;
  SemaphoreNumbers* semaphores_;
  std::map<std::uint32_t, std::uint32_t> taken_;
};

LaneBuilder::LaneBuilder(RoleDraft& role) : role_(&role) {}

void LaneBuilder::append(plan::Step step, const Expr& unrolled_steps) {
  if (!open_loops_.empty()) {
    auto& [body, steps] = open_loops_.back();
    body.push_back(std::move(step));
    steps = steps + unrolled_steps;
    return;
  }
  auto& lanes = role_->role().lanes;
  if (lane_ < 0) {
    lane_ = static_cast<std::int64_t>(lanes.size());
    lanes.emplace_back();
  }
  step.after = std::exchange(pending_, {});
  lanes[static_cast<std::size_t>(lane_)].steps.push_back(std::move(step));
  steps_ = steps_ + unrolled_steps;
}

void LaneBuilder::add(plan::Step step) { append(std::move(step), 1); }

void LaneBuilder::move(std::vector<plan::Operand> sources, std::vector<plan::Operand> destinations,
                       const Expr& chunks) {
  add(plan::transfer(std::move(sources), std::move(destinations), chunks));
}

void LaneBuilder::copy(const plan::Operand& source, const plan::Operand& destination,
                       const Expr& chunks) {
  move({source}, {destination}, chunks);
}

void LaneBuilder::repeat(const Expr& count, const std::function<void(const Expr&)>& body,
                         bool is_feed_forward) {
  if (!less(1, count)) {
    if (less(0, count)) {
      body(0);
    }
    return;
  }
  if (open_loops_.empty() && !pending_.empty()) {
    add({});
  }
  const auto depth = static_cast<std::uint32_t>(open_loops_.size());
  open_loops_.emplace_back();
  body(Expr::loop_index(depth));
  auto [steps, steps_of_pass] = std::move(open_loops_.back());
  open_loops_.pop_back();
  if (!steps.empty()) {
    append({plan::Loop{count, std::move(steps), is_feed_forward}}, count * steps_of_pass);
  }
}

void LaneBuilder::fork(std::uint32_t branches,
                       const std::function<void(LaneBuilder&, std::uint32_t)>& body) {
  if (branches > 1 && pending_.size() > 1) {
    add({});  // Or each branch would wait for each of the previous fork.
  }
  const Mark start = mark();
  body(*this, 0);
  for (std::uint32_t number = 1; number < branches; ++number) {
    if (branches_.size() < number) {
      branches_.push_back(std::make_unique<LaneBuilder>(*role_));
    }
    LaneBuilder& branch = *branches_[number - 1];
    branch.pending_ = {};
    branch.wait_for(start);
    body(branch, number);
    if (branch.lane_ >= 0) {
      wait_for(branch.mark());
    }
  }
}

LaneBuilder::Mark LaneBuilder::mark() const {
  Mark done = pending_;
  if (lane_ >= 0) {
    done.push_back({lane_, steps_ - 1});
  }
  return done;
}

void LaneBuilder::wait_for(const Mark& mark) {
  for (const auto& dependency : mark) {
    if (dependency.lane.evaluate({}) != lane_) {
      pending_.push_back(dependency);
    }
  }
}

bool LaneBuilder::less(const Expr& a, const Expr& b) { return role_->ask(a - b); }

Region LaneBuilder::new_scratch(std::int64_t chunks) {
  auto& used = role_->role().scratch_chunks;
  return {plan::Buffer::scratch, std::exchange(used, used + static_cast<std::uint32_t>(chunks))};
}

std::int64_t LaneBuilder::new_semaphore(std::uint32_t family) {
  return role_->new_semaphore(family);
}

void write_roles(plan::Plan& plan, const std::function<void(RoleDraft&)>& write) {
  std::unique_ptr<Fork> root;
  SemaphoreNumbers semaphores;
  plan.role_of.resize(plan.members);
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    auto role = find_role(root.get(), member);
    if (!role) {
      RoleDraft draft(member, root, semaphores);
      write(draft);
      role = draft.reach_fork().role = static_cast<std::uint32_t>(plan.roles.size());
      plan.roles.push_back(std::move(draft.role()));
    }
    plan.role_of[member] = *role;
  }
  for (auto& role : plan.roles) {
    role.semaphores.assign(semaphores.size(), 0);
  }
  if (plan.roles.size() == 1) {
    plan.role_of = {};
  }
}

}  // namespace rankcast::collectives
