#include "plan/loops.h"

#include <algorithm>
#include <optional>

namespace rankcast::plan {
namespace {

/// Counts stop here, far above any limit and far below overflow.
constexpr std::int64_t saturated_count = std::int64_t{1} << 60;

struct Steadiness {
  std::uint32_t depth;

  [[nodiscard]] bool fixed(const Expr& expr) const { return !expr.uses_loop(depth); }

  bool operator()(const Move& move) const {
    const auto steady = [&](const Operand& operand) {
      return fixed(operand.peer) && !operand.packets && operand.place != Place::port;
    };
    return fixed(move.chunks) && std::ranges::all_of(move.sources, steady) &&
           std::ranges::all_of(move.destinations, steady);
  }
  bool operator()(const Signal& signal) const {
    return fixed(signal.semaphore) && (!signal.peer || fixed(*signal.peer)) && !signal.port_channel;
  }
  bool operator()(const Wait& wait) const { return fixed(wait.semaphore) && fixed(wait.count); }
  bool operator()(const Flush& /*flush*/) const { return false; }
  bool operator()(const Loop& loop) const {
    return fixed(loop.count) && is_steady(loop.body, depth);
  }
  bool operator()(const Pipeline& pipeline) const { return is_steady(pipeline.body, depth); }
  bool operator()(const auto& /*other*/) const { return true; }
};

bool loops_are_fixed(const std::vector<Step>& steps) {
  return std::ranges::all_of(steps, [](const Step& step) {
    const auto* loop = std::get_if<Loop>(&step.action);
    return loop == nullptr || (loop->count.is_constant() && loops_are_fixed(loop->body));
  });
}

}  // namespace

bool is_steady(const std::vector<Step>& body, std::uint32_t depth) {
  return std::ranges::all_of(body, [&](const Step& step) {
    return step.after.empty() && std::visit(Steadiness{depth}, step.action);
  });
}

std::int64_t count_steps(const std::vector<Step>& body, std::uint32_t member,
                         std::vector<std::int64_t>& indices, bool keep_steady_loops) {
  Int128 total = 0;
  for (const Step& step : body) {
    const auto* loop = std::get_if<Loop>(&step.action);
    if (loop == nullptr) {
      ++total;
      continue;
    }
    const std::int64_t passes = loop->count.evaluate({member, indices});
    if (passes > 0) {
      const bool kept = keep_steady_loops && is_steady(loop->body, indices.size());
      indices.push_back(0);
      total +=
          Int128{kept ? 1 : passes} * count_steps(loop->body, member, indices, keep_steady_loops);
      total = std::min<Int128>(total, saturated_count);
      indices.pop_back();
    }
  }
  return static_cast<std::int64_t>(total);
}

std::int64_t estimate_steps(const Plan& plan, bool keep_steady_loops) {
  std::vector<bool> has_fixed_counts;
  has_fixed_counts.reserve(plan.roles.size());
  for (const Role& role : plan.roles) {
    has_fixed_counts.push_back(std::ranges::all_of(role.lanes, loops_are_fixed, &Lane::steps));
  }
  std::int64_t total = 0;
  std::vector<std::int64_t> indices;
  std::vector<std::optional<std::int64_t>> of_role(plan.roles.size());
  for (std::uint32_t member = 0; member < plan.members; ++member) {
    std::optional<std::int64_t>& steps = of_role[plan.role_of.empty() ? 0 : plan.role_of[member]];
    if (!steps || !has_fixed_counts[&steps - of_role.data()]) {
      steps = 0;
      for (const Lane& lane : plan.role(member).lanes) {
        steps = std::min(*steps + count_steps(lane.steps, member, indices, keep_steady_loops),
                         saturated_count);
      }
    }
    total = std::min(total + *steps, saturated_count);
  }
  return total;
}

}  // namespace rankcast::plan
