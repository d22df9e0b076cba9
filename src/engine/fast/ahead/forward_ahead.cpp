// Store-forward for lanes that run ahead. Their messages are collected until no lane can go on, and
// then cross the network together, hop by hop, so that each link sees them in the order of time.

#include <tuple>

#include "engine/fast/ahead/run_ahead.h"

namespace rankcast::engine {

void RunAhead::post(std::uint32_t lane, std::uint32_t op, Moment start) {
  const std::uint32_t target = schedule_->ops[op].target;
  const std::uint32_t sender = schedule_->paths[target].from;
  const bool pulled = sender != schedule_->lanes[lane].member;
  const std::uint64_t order =
      (std::uint64_t{shape_->rank_order[sender]} * 2 + (pulled ? 1 : 0)) << 32 | lane;
  posted_.push_back({.start = start,
                     .sent = start,
                     .reached = start,
                     .order = order,
                     .op = op,
                     .first_hop = shape_->paths[target].first_hop,
                     .hops = shape_->paths[target].hops});
}

void RunAhead::forward_posted() {
  for (std::uint32_t hop = 0; forward_over(hop); ++hop) {
  }
  for (Posted& message : posted_) {
    const plan::Op& op = schedule_->ops[message.op];
    const Allowance allowance = facts_->allowance(message.op);
    if (allowance.earliest_sent > Time()) {
      const Moment earliest = message.start + allowance.earliest_sent;
      message.sent = recorder_.later(message.sent, earliest);
      message.reached =
          recorder_.later(message.reached, earliest + shape_->paths[op.target].latency);
    }
    announce(op, message.sent, message.reached + allowance.extra_latency, message.op);
    if (op.blocks) {
      const auto lane = static_cast<std::uint32_t>(message.order);
      lanes_[lane].time = message.sent;
      runnable_.push_back(lane);
    }
  }
  posted_.clear();
}

/// Returns false if no message has that many hops.
bool RunAhead::forward_over(std::uint32_t hop) {
  crossing_.clear();
  crossing_.reserve(posted_.size());
  for (std::uint32_t index = 0; index < posted_.size(); ++index) {
    if (hop < posted_[index].hops) {
      crossing_.push_back(index);
    }
  }
  const auto message = [&](std::uint32_t i) -> Posted& { return posted_[crossing_[i]]; };
  lines_.serve_in_order(
      crossing_.size(),
      [&](std::uint32_t i) { return shape_->hops[message(i).first_hop + hop].link; },
      [&](std::uint32_t a, std::uint32_t b) {
        return std::tie(message(a).reached.time, message(a).order) <
               std::tie(message(b).reached.time, message(b).order);
      },
      [&](std::uint32_t link, std::uint32_t i) { serve(link, message(i), hop); });
  return !crossing_.empty();
}

inline void RunAhead::serve(std::uint32_t link, Posted& message, std::uint32_t hop) {
  const Crossing crossing = timer_(Bytes(schedule_->ops[message.op].amount),
                                   shape_->links[link].bandwidth, shape_->links[link].latency);
  if (crossing.arrived == Time()) {
    return;
  }
  // Hops are served in turn, so only within one is a lane's own order known.
  Turn& turn = turns_[link];
  // Where a message stands for a class, the senders are known to be the same only on the first.
  const bool wins_tie = message.order < turn.order ||
                        (message.order == turn.order && hop != turn.hop) ||
                        (facts_->routed && hop + turn.hop > 0);
  require_order(turn.request + Time(wins_tie ? 1 : 0), message.reached);
  turn = {message.reached, message.order, hop};
  const Moment start = recorder_.later(message.reached, free_at_[link]);
  free_at_[link] = start + crossing.sent;
  message.reached = start + crossing.arrived;
  if (message.reached.time >= time_limit) {
    refuse_endless_run();
  }
  if (hop == 0 && crossing.sent > Time()) {
    message.sent = free_at_[link];
  }
}

}  // namespace rankcast::engine
