#include "plan/wiring.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace rankcast::plan {
namespace {

constexpr std::uint32_t no_path = 0xffff'ffff;

/// By counter: how much all lanes take from it. Doubles cannot overflow, and are exact where it
/// matters, near a counter's initial value.
std::vector<double> demand_of(const Schedule& schedule) {
  std::vector<double> demand(schedule.counters.size());
  std::array<std::uint32_t, max_loop_depth + 1> start{};
  std::array<double, max_loop_depth + 1> passes{1};
  std::size_t depth = 0;
  for (std::size_t index = schedule.ops.size(); index-- > 0;) {
    const Op& op = schedule.ops[index];
    while (depth > 0 && index < start[depth]) {
      --depth;
    }
    if (op.kind == OpKind::repeat) {
      ++depth;
      start[depth] = op.target;
      passes[depth] = passes[depth - 1] * static_cast<double>(op.amount);
    } else if (op.kind == OpKind::acquire) {
      demand[op.counter] += passes[depth] * static_cast<double>(op.amount);
    }
  }
  return demand;
}

}  // namespace

Wiring::Wiring(const Plan& plan, const Costs& costs, const Quotient* quotient, std::int64_t steps,
               Schedule& schedule)
    : plan_(plan), costs_(costs), quotient_(quotient), schedule_(schedule) {
  const std::int64_t pairs = std::int64_t{plan.members} * plan.members;
  dense_channels_ = pairs == 0 ? 0 : std::min<std::int64_t>(64, 2 * steps / pairs);
  dense_paths_.assign(dense_channels_ * pairs, no_path);
  schedule_.paths.reserve(steps / 2);
}

std::uint32_t Wiring::path(ConnectionKey ends) {
  if (quotient_ != nullptr) {
    std::tie(ends.from, ends.to) = quotient_->standing_for({ends.from, ends.to});
  }
  const std::size_t members = plan_.members;
  const std::size_t sets = plan_.member_sets.size();
  if (ends.from >= (ends.kind == PathKind::switch_reduce ? sets : members) ||
      ends.to >= (ends.kind == PathKind::multicast ? sets : members)) {
    report_wrong(
        plan_.name,
        fmt::format("a step moves data from {} to {}, and one of them does not exist",
                    static_cast<std::int32_t>(ends.from), static_cast<std::int32_t>(ends.to)),
        "verify the plan");
  }
  std::uint32_t& index =
      ends.kind == PathKind::unicast && ends.channel < dense_channels_
          ? dense_paths_[(ends.channel * members + ends.from) * members + ends.to]
          : sparse_paths_.try_emplace(ends, no_path).first.value();
  if (index == no_path) {
    index = schedule_.paths.size();
    schedule_.paths.push_back({ends.kind, ends.from, ends.to, ends.channel, costs_.message_latency,
                               costs_.connection_share});
  }
  return index;
}

std::uint32_t Wiring::paced(std::uint32_t path, Rate rate_limit, Time extra_latency) {
  Path wanted = schedule_.paths[path];
  wanted.rate_limit = rate_limit;
  wanted.extra_latency = costs_.message_latency + extra_latency;
  if (path >= is_paced_.size()) {
    is_paced_.resize(2 * schedule_.paths.size());
  }
  if (!is_paced_[path]) {
    is_paced_[path] = true;
    schedule_.paths[path] = wanted;
  }
  if (const Path& first = schedule_.paths[path];
      first.rate_limit == rate_limit && first.extra_latency == wanted.extra_latency) {
    return path;
  }
  const auto [variant, is_new] =
      variants_.try_emplace({path, rate_limit, extra_latency}, schedule_.paths.size());
  if (is_new) {
    schedule_.paths.push_back(wanted);
  }
  return variant->second;
}

std::uint32_t Wiring::by_path(std::vector<std::uint32_t>& table, std::uint32_t path,
                              std::int64_t initial) {
  if (path >= table.size()) {
    table.resize(std::max<std::size_t>(path + 1, table.size() * 2), no_counter);
  }
  if (table[path] == no_counter) {
    table[path] = counter(initial);
  }
  return table[path];
}

std::uint32_t Wiring::semaphore(std::int64_t member, std::int64_t number) {
  if (member < 0 || member >= plan_.members || number < 0 ||
      number >= std::ssize(plan_.role(member).semaphores)) {
    report_wrong(plan_.name, fmt::format("gpu {} has no semaphore {}", member, number),
                 "verify the plan");
  }
  member = quotient_ == nullptr ? member : quotient_->members[quotient_->class_of_member[member]];
  first_semaphore_.resize(plan_.members, no_counter);
  if (first_semaphore_[member] == no_counter) {
    first_semaphore_[member] = schedule_.counters.size();
    for (const std::int64_t initial : plan_.role(member).semaphores) {
      counter(initial);
    }
  }
  return first_semaphore_[member] + number;
}

void drop_idle_ops(Schedule& schedule) {
  const std::vector<double> demand = demand_of(schedule);
  const auto idle = [&](const Op& op) {
    return (op.kind == OpKind::signal || op.kind == OpKind::acquire) &&
           demand[op.counter] <= static_cast<double>(schedule.counters[op.counter]);
  };
  std::uint32_t kept = 0;
  std::size_t kept_lanes = 0;
  std::vector<std::uint32_t> moved_to;
  for (std::size_t number = 0; number < schedule.lanes.size(); ++number) {
    const LaneOps lane = schedule.lanes[number];
    const std::uint32_t first = kept;
    moved_to.clear();
    for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
      moved_to.push_back(kept);
      Op op = schedule.ops[index];
      if (op.kind == OpKind::repeat) {
        op.target = moved_to[op.target - lane.first_op];
      }
      if (op.kind == OpKind::repeat ? op.target != kept : !idle(op)) {
        schedule.step_of_op[kept] = schedule.step_of_op[index];
        schedule.ops[kept++] = op;
      }
    }
    const bool has_lane = kept_lanes > 0 && schedule.lanes[kept_lanes - 1].member == lane.member;
    const bool has_more =
        number + 1 < schedule.lanes.size() && schedule.lanes[number + 1].member == lane.member;
    if (kept != first || (!has_lane && !has_more)) {
      schedule.lanes[kept_lanes++] = {lane.member, first, kept};
    }
  }
  schedule.lanes.resize(kept_lanes);
  schedule.ops.resize(kept);
  schedule.step_of_op.resize(kept);
}

}  // namespace rankcast::plan
