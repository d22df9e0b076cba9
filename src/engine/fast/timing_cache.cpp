#include "engine/fast/timing_cache.h"

#include <algorithm>
#include <utility>

#include "base/huge_pages.h"

namespace rankcast::engine {
namespace {

Rate ceiling_of(const ScheduleFacts& facts, const Shape& shape, std::size_t path) {
  return std::min(facts.schedule->paths[path].rate_limit, shape.paths[path].bottleneck);
}

/// By link: whether the transfers that may be on it at once can ask for more than it carries.
std::vector<bool> find_crowded_links(const ScheduleFacts& facts, const Shape& shape) {
  struct Demand {
    Int128 total = 0;
    Int128 of_lane = 0;
    std::uint32_t lane = none;
  };
  std::vector<Demand> demands(shape.links.size());
  const auto add_path = [&](std::uint32_t path) {
    const std::uint32_t lane = facts.sole_sender[path];
    for (const Shape::Hop hop : shape.contended_hops_of(path)) {
      Demand& demand = demands[hop.link];
      if (std::exchange(demand.lane, lane) != lane || lane == ScheduleFacts::shared) {
        demand.of_lane = 0;
      }
      const Int128 wanted = Int128{ceiling_of(facts, shape, path).count()} * hop.weight;
      demand.total += std::max<Int128>(0, wanted - demand.of_lane);
      demand.of_lane = std::max(demand.of_lane, wanted);
    }
  };
  // A lane's ops lie together, so its paths come one after another.
  for (const plan::Op& op : facts.schedule->ops) {
    if (op.kind == plan::OpKind::transfer &&
        facts.sole_sender[op.target] != ScheduleFacts::shared) {
      add_path(op.target);
    }
  }
  for (std::uint32_t path = 0; path < shape.paths.size(); ++path) {
    if (facts.sole_sender[path] == ScheduleFacts::shared) {
      add_path(path);
    }
  }
  std::vector<bool> crowded(demands.size());
  for (std::size_t link = 0; link < demands.size(); ++link) {
    crowded[link] = demands[link].total > shape.links[link].bandwidth.count();
  }
  return crowded;
}

/// By link: whether its users are all blocking transfers of one lane, which cannot meet.
std::vector<bool> find_private_links(const ScheduleFacts& facts, const Shape& shape) {
  std::vector<std::uint32_t> user(shape.links.size(), none);
  std::vector<bool> is_private(shape.links.size(), true);
  for (std::uint32_t path = 0; path < shape.paths.size(); ++path) {
    const std::uint32_t lane = facts.sole_sender[path];
    if (lane == none) {
      continue;
    }
    for (const Shape::Hop hop : shape.contended_hops_of(path)) {
      const std::uint32_t other = std::exchange(user[hop.link], lane);
      if (lane == ScheduleFacts::shared || (other != none && other != lane)) {
        is_private[hop.link] = false;
      }
    }
  }
  return is_private;
}

}  // namespace

MemberFinishTimes::MemberFinishTimes(std::vector<MemberEnd> ends) {
  std::ranges::sort(ends, {}, [](const MemberEnd& end) { return std::pair(end.time, end.member); });
  for (const MemberEnd& end : ends) {
    if (stages.empty() || stages.back().offset != end.time) {
      stages.push_back({end.time});
    }
    members.push_back(end.member);
    stages.back().end_member = static_cast<std::uint32_t>(members.size());
  }
}

std::vector<Time> MemberFinishTimes::by_member() const {
  std::vector<Time> times(members.size());
  std::uint32_t next = 0;
  for (const Stage& stage : stages) {
    for (; next < stage.end_member; ++next) {
      times[members[next]] = stage.offset;
    }
  }
  return times;
}

MemberFinishTimes finish_times_of(std::span<const Time> by_member) {
  std::vector<MemberEnd> ends;
  ends.reserve(by_member.size());
  for (const Time time : by_member) {
    ends.push_back({time, static_cast<std::uint32_t>(ends.size())});
  }
  return MemberFinishTimes(std::move(ends));
}

SoloTransfers::SoloTransfers(const ScheduleFacts& facts, const Shape& shape, bool whole_nanoseconds,
                             std::span<const Rate> steady_rates) {
  const std::vector<bool> crowded = find_crowded_links(facts, shape);
  const std::vector<bool> is_private = find_private_links(facts, shape);
  std::vector<std::uint32_t> guard_of_link(shape.links.size(), none);
  paths.reserve(shape.paths.size());
  for (std::uint32_t index = 0; index < shape.paths.size(); ++index) {
    if (!steady_rates.empty() && steady_rates[index] != Rate()) {
      paths.push_back({steady_rates[index]});
      continue;
    }
    const auto hops = shape.contended_hops_of(index);
    Path path{hops.empty() ? shape.paths[index].bottleneck : ceiling_of(facts, shape, index),
              static_cast<std::uint32_t>(guards.size())};
    for (const Shape::Hop hop : hops) {
      // One that stands for several shares its links with them.
      path.rate = std::min(path.rate, shape.links[hop.link].bandwidth / hop.weight);
      if (crowded[hop.link] && !is_private[hop.link]) {
        std::uint32_t& guard = guard_of_link[hop.link];
        guard = guard == none ? guard_count++ : guard;
        guards.push_back(guard);
      }
    }
    if (!hops.empty() && guards.size() == path.first_guard &&
        facts.sole_sender[index] == ScheduleFacts::shared) {
      guards.push_back(guard_count++);
    }
    path.rate = std::max(path.rate, Rate(1));
    path.end_guard = static_cast<std::uint32_t>(guards.size());
    paths.push_back(path);
  }

  const std::vector<plan::Op>& ops = facts.schedule->ops;
  CrossingTimer timer(whole_nanoseconds);
  reserve_large(crossings, ops.size());
  crossings.resize(ops.size());
  for (std::uint32_t i = 0; i < ops.size(); ++i) {
    if (const plan::Op& op = ops[i]; op.kind == plan::OpKind::transfer) {
      const Time latency = shape.paths[op.target].latency;
      crossings[i] = facts.allowance(i).apply(
          timer(Bytes(op.amount), paths[op.target].rate, latency), latency);
    }
  }
}

TimingCache::TimingCache(const ScheduleFacts& facts, const Shape& shape)
    : facts(&facts), shape(&shape), link_bytes(shape.links.size()) {
  for (std::size_t path = 0; path < shape.paths.size(); ++path) {
    for (const Shape::Hop hop : shape.hops_of(path)) {
      link_bytes[hop.link] += facts.path_bytes[path] * hop.weight;
    }
  }
  if (facts.routed && !facts.routed->solo_ends.empty()) {
    ending = finish_times_of(facts.routed->solo_ends);
  }
}

}  // namespace rankcast::engine
