#include "plan/outline.h"

#include <functional>
#include <numeric>
#include <utility>

#include "plan/loops.h"

namespace rankcast::plan {
namespace {

/// The first member with its nearest and its farthest peer, whose lanes need the most of a block.
Quotient sample_of(std::uint32_t members) {
  Quotient sample{.members = {0}, .class_of_member = std::vector<std::uint32_t>(members)};
  sample.pairs.push_back({{0, 1}, {0, 1}});
  if (members > 2) {
    sample.pairs.push_back({{0, members - 1}, {0, members - 1}});
  }
  return sample;
}

std::uint32_t negated(std::uint32_t number, std::span<const std::uint32_t> digits) {
  std::uint32_t result = 0;
  std::uint32_t stride = 1;
  for (const std::uint32_t size : digits) {
    result += (size - number / stride % size) % size * stride;
    stride *= size;
  }
  return result;
}

}  // namespace

Quotient quotient_of_shifts(std::span<const std::uint32_t> digits) {
  const std::uint32_t members =
      std::accumulate(digits.begin(), digits.end(), 1U, std::multiplies());
  Quotient quotient{.members = {0}, .class_of_member = std::vector<std::uint32_t>(members)};
  for (std::uint32_t peer = 1; peer < members; ++peer) {
    quotient.pairs.push_back({{0, peer}, {0, negated(peer, digits)}, members});
  }
  return quotient;
}

Outline::Outline(std::shared_ptr<const Plan> plan, Bytes whole_buffer, Costs costs,
                 Symmetry symmetry)
    : plan_(std::move(plan)),
      whole_buffer_(whole_buffer),
      costs_(std::move(costs)),
      symmetry_(std::move(symmetry)) {}

Schedule Outline::of_classes(const Quotient& quotient) const {
  return lower(*plan_, whole_buffer_, costs_, &quotient);
}

const std::shared_ptr<const Schedule>& Outline::in_full() const {
  const std::scoped_lock lock(mutex_);
  if (!full_) {
    full_ = std::make_shared<const Schedule>(lower(*plan_, whole_buffer_, costs_));
  }
  return full_;
}

std::int64_t ops_in_full(const Schedule& schedule) {
  return schedule.outline ? estimate_steps(schedule.outline->plan(), /*keep_steady_loops=*/true)
                          : std::ssize(schedule.ops);
}

Schedule outlined(std::shared_ptr<const Plan> plan, Bytes whole_buffer, const Costs& costs,
                  Symmetry symmetry) {
  Schedule schedule{.algorithm = plan->name, .members = plan->members};
  schedule.outline =
      std::make_shared<const Outline>(std::move(plan), whole_buffer, costs, std::move(symmetry));
  if (costs.library != nullptr) {
    const Schedule sample = schedule.outline->of_classes(sample_of(schedule.members));
    schedule.blocks = sample.blocks;
    schedule.block_time = sample.block_time;
    schedule.slot_time = sample.slot_time;
  }
  return schedule;
}

}  // namespace rankcast::plan
