#include "engine/reference/plain_collective.h"

#include <algorithm>
#include <tuple>

namespace rankcast::reference {
namespace {

std::vector<plan::Op> unrolled_ops(const plan::Schedule& schedule, const plan::LaneOps& lane) {
  std::vector<plan::Op> ops;
  std::map<std::uint32_t, std::int64_t> passes;
  for (std::uint32_t index = lane.first_op; index < lane.end_op;) {
    const plan::Op& op = schedule.ops[index];
    if (op.kind != plan::OpKind::repeat) {
      ops.push_back(op);
      ++index;
    } else if (++passes[index] < op.amount) {
      index = op.target;
    } else {
      passes.erase(index++);
    }
  }
  return ops;
}

}  // namespace

PlainCollective::PlainCollective(const Surroundings& where,
                                 std::shared_ptr<const plan::Schedule> schedule,
                                 std::function<void(std::uint32_t)> on_member_end)
    : where_(where), schedule_(std::move(schedule)), on_member_end_(std::move(on_member_end)) {
  for (std::uint32_t counter = 0; counter < schedule_->counters.size(); ++counter) {
    counters_[counter] = schedule_->counters[counter];
  }
  for (const plan::Path& path : schedule_->paths) {
    where_.cluster.avoid_withdrawn(routes_.emplace_back(route_of(path)), path.channel);
  }
  for (const plan::LaneOps& lane : schedule_->lanes) {
    lanes_.push_back({lane.member, unrolled_ops(*schedule_, lane)});
    for (const plan::Op& op : lanes_.back().ops) {
      if (op.kind == plan::OpKind::acquire) {
        acquirers_[op.counter].insert(static_cast<std::uint32_t>(lanes_.size() - 1));
      }
    }
  }
}

bool PlainCollective::advance_lanes() {
  bool any = false;
  std::set<std::uint32_t> ended = running_;
  for (std::uint32_t index = 0; index < lanes_.size(); ++index) {
    const Lane& lane = lanes_[index];
    while (running_.contains(lane.member) && step(index)) {
      any = true;
    }
    if (lane.held || lane.next < lane.ops.size()) {
      ended.erase(lane.member);
    }
  }
  for (const std::uint32_t member : ended) {
    running_.erase(member);
    on_member_end_(member);
  }
  return any || !ended.empty();
}

bool PlainCollective::step(std::uint32_t index) {
  Lane& lane = lanes_[index];
  if (lane.held || lane.next == lane.ops.size()) {
    return false;
  }
  const plan::Op& op = lane.ops[lane.next];
  if (op.kind == plan::OpKind::delay) {
    lane.held = true;
    where_.agenda.at(where_.agenda.now + Time(op.amount), [&lane] { lane.held = false; });
  } else if (op.kind == plan::OpKind::transfer) {
    lane.held = op.blocks;
    start_transfer(index, op);
  } else if (op.kind == plan::OpKind::signal) {
    counters_[op.counter] += op.amount;
  } else if (acquirers_[op.counter].size() > 1) {
    lane.in_line_since = lane.in_line_since.value_or(where_.agenda.now);
    return false;
  } else if (counters_[op.counter] < op.amount) {
    return false;
  } else {
    counters_[op.counter] -= op.amount;
  }
  ++lane.next;
  return true;
}

bool PlainCollective::serve_shared_counters() {
  std::set<std::pair<Time, std::uint32_t>> line;
  for (std::uint32_t index = 0; index < lanes_.size(); ++index) {
    if (lanes_[index].in_line_since) {
      line.emplace(*lanes_[index].in_line_since, index);
    }
  }
  bool any = false;
  std::set<std::uint32_t> exhausted;
  for (const auto& [since, index] : line) {
    Lane& lane = lanes_[index];
    const plan::Op& op = lane.ops[lane.next];
    if (exhausted.contains(op.counter) || counters_[op.counter] < op.amount) {
      exhausted.insert(op.counter);
      continue;
    }
    counters_[op.counter] -= op.amount;
    lane.in_line_since.reset();
    ++lane.next;
    any = true;
  }
  return any;
}

void PlainCollective::start_transfer(std::uint32_t index, const plan::Op& op) {
  Lane& lane = lanes_[index];
  const plan::Path& path = schedule_->paths[op.target];
  const std::uint32_t sender = path.kind == plan::PathKind::unicast ? path.from : lane.member;
  transfers_underway_ += 2;
  where_.network.start({
      .route = routes_[op.target],
      .channel = path.channel,
      .bytes = Bytes(op.amount),
      .rate_limit = path.rate_limit,
      .extra_latency = path.extra_latency,
      .order = {where_.group.members[sender].index(), where_.group_id.index(), where_.number,
                sender == lane.member ? 0U : 1U, index, lane.transfers++},
      .on_sent =
          [this, &lane, op] {
            ++counters_[op.sent_counter];
            lane.held = lane.held && !op.blocks;
            --transfers_underway_;
          },
      .on_arrival =
          [this, op] {
            ++counters_[op.counter];
            --transfers_underway_;
          },
  });
}

Route PlainCollective::route_of(const plan::Path& path) const {
  const auto gpu_of = [&](std::uint32_t member) {
    return where_.cluster.first().gpu_of(where_.group.members[member]);
  };
  const auto gpus_of = [&](std::uint32_t set) {
    std::vector<GpuId> gpus;
    for (const std::uint32_t member : schedule_->member_sets[set]) {
      gpus.push_back(gpu_of(member));
    }
    return gpus;
  };
  Route route;
  if (path.kind == plan::PathKind::unicast) {
    where_.router.unicast(gpu_of(path.from), gpu_of(path.to), path.channel, route);
  } else if (path.kind == plan::PathKind::multicast) {
    where_.router.multicast(gpu_of(path.from), gpus_of(path.to), path.channel, route);
  } else {
    where_.router.switch_reduce(gpus_of(path.from), gpu_of(path.to), path.channel, route);
  }
  return route;
}

std::vector<LinkLoad> PlainCollective::loads() const {
  std::map<LinkId, Bytes> bytes;
  for (const Lane& lane : lanes_) {
    for (const plan::Op& op : lane.ops) {
      if (op.kind == plan::OpKind::transfer && op.amount > 0) {
        for (const LinkId link : routes_[op.target].links) {
          bytes[link] += Bytes(op.amount);
        }
      }
    }
  }
  std::vector<LinkLoad> loads;
  loads.reserve(bytes.size());
  for (const auto& [link, total] : bytes) {
    loads.push_back({link, total});
  }
  return loads;
}

}  // namespace rankcast::reference
