#include "plan/statistics.h"

#include <algorithm>

#include "plan/proof/control_flow.h"

namespace rankcast::plan {
namespace {

void count_traffic(const Unrolled& flat, const FlatStep& step, Statistics& statistics) {
  const std::uint32_t member = flat.member_of(step);
  const Extent extent = flat.extent(step);
  const Bytes bytes = step.as<Move>().fixed_bytes.value_or(Bytes(extent.end - extent.begin));
  const auto add = [&](const ConnectionKey& ends) {
    if (ends.from != ends.to) {
      Traffic& traffic = statistics.traffic[ends];
      ++traffic.transfers;
      traffic.bytes += bytes;
      statistics.members[ends.from].sent += bytes;
      statistics.members[ends.to].received += bytes;
    }
  };
  for (const Address& source : flat.sources(step)) {
    std::ranges::for_each(flat.holders(source),
                          [&](auto holder) { add({holder, member, source.channel}); });
  }
  for (const Address& destination : flat.destinations(step)) {
    if (destination.place == Place::connection) {
      add({member, destination.peer, destination.channel});
    }
    std::ranges::for_each(flat.holders(destination),
                          [&](auto holder) { add({member, holder, destination.channel}); });
  }
}

Depth depth_of(const ControlFlow& control) {
  const Unrolled& flat = control.flat();
  std::vector<Depth> reached(flat.steps.size());
  Depth deepest;
  for (const std::uint32_t index : control.order()) {
    const FlatStep& step = flat.steps[index];
    Depth& depth = reached[index];
    const auto follow = [&](std::uint32_t cause) {
      const bool crosses = flat.member_of(flat.steps[cause]) != flat.member_of(step);
      depth = {std::max(depth.steps, reached[cause].steps),
               std::max(depth.hops, reached[cause].hops + (crosses ? 1 : 0))};
    };
    if (index > flat.lanes[step.lane].first) {
      follow(index - 1);
    }
    std::ranges::for_each(control.local_causes(index), follow);
    if (step.kind == StepKind::wait && control.releasing_signal(index) != nobody) {
      follow(control.releasing_signal(index));
    } else if (step.kind == StepKind::move) {
      std::ranges::for_each(control.links().partners(index), follow);
    }
    bool loads = false;
    for (const Address& source : flat.sources(step)) {
      if (source.place == Place::connection) {
        follow(control.links().sender_of(source));
      }
      loads |= source.place == Place::peer || source.place == Place::member_set;
    }
    depth = {depth.steps + 1, depth.hops + (loads ? 1 : 0)};
    deepest = {std::max(deepest.steps, depth.steps), std::max(deepest.hops, depth.hops)};
  }
  return deepest;
}

}  // namespace

Statistics measure(const Plan& plan, Bytes whole_buffer) {
  Statistics statistics{Bytes(divide_rounding_up(whole_buffer.count(), std::max(1U, plan.chunks)))};
  Faults faults;
  const ControlFlow control(plan, {.chunk = std::max<std::int64_t>(1, statistics.chunk.count())},
                            faults);
  const Unrolled& flat = control.flat();
  statistics.members.resize(plan.members);
  for (const FlatLane& lane : flat.lanes) {
    statistics.members[lane.member].lanes += lane.end > lane.first ? 1 : 0;
    statistics.members[lane.member].steps += lane.end - lane.first;
  }
  for (const FlatStep& step : flat.steps) {
    if (step.kind == StepKind::move) {
      count_traffic(flat, step, statistics);
    }
  }
  if (faults.empty()) {
    statistics.depth = depth_of(control);
  }
  return statistics;
}

}  // namespace rankcast::plan
