// Store-forward for lanes that run ahead. Their messages are collected until no lane can go on, and
// then cross the network together, hop by hop, so that each link sees them in the order of time.

#include <algorithm>
#include <tuple>

#include "engine/fast/run_ahead.h"

namespace rankcast::engine {

void RunAhead::post(std::uint32_t lane, std::uint32_t op, Time start) {
  const std::uint32_t target = schedule_->ops[op].target;
  const std::uint32_t sender = schedule_->paths[target].from;
  const bool pulled = sender != schedule_->lanes[lane].member;
  const Shape& shape = *timing_->shape;
  const std::uint64_t order =
      (std::uint64_t{shape.rank_order[sender]} * 2 + (pulled ? 1 : 0)) << 32 | lane;
  posted_.push_back({.start = start,
                     .sent = start,
                     .reached = start,
                     .order = order,
                     .op = op,
                     .first_hop = shape.paths[target].first_link,
                     .hops = shape.paths[target].end_link - shape.paths[target].first_link});
}

void RunAhead::forward_posted() {
  for (std::uint32_t hop = 0; forward_over(hop); ++hop) {
  }
  for (const Posted& message : posted_) {
    const plan::Op& op = schedule_->ops[message.op];
    const Crossing crossing =
        timing_->facts->allowance(message.op)
            .apply({message.sent - message.start, message.reached - message.start},
                   timing_->shape->paths[op.target].latency);
    announce(op, message.start, crossing);
    if (op.blocks) {
      const auto lane = static_cast<std::uint32_t>(message.order);
      lanes_[lane].time = message.start + crossing.sent;
      runnable_.push_back(lane);
    }
  }
  posted_.clear();
}

/// Returns false if no message has that many hops.
bool RunAhead::forward_over(std::uint32_t hop) {
  const Shape& shape = *timing_->shape;
  bool any = false;
  requests_.clear();
  for (std::uint32_t index = 0; index < posted_.size(); ++index) {
    if (const Posted& message = posted_[index]; hop < message.hops) {
      any = true;
      const std::uint32_t link = shape.path_links[message.first_hop + hop];
      const Crossing crossing = timer_(Bytes(schedule_->ops[message.op].amount),
                                       shape.links[link].bandwidth, shape.links[link].latency);
      if (crossing.arrived > Time()) {
        requests_.push_back({message.reached, message.order, crossing, link, index});
      }
    }
  }
  lines_.serve_in_order(
      requests_.size(), [&](std::uint32_t i) { return requests_[i].link; },
      [&](std::uint32_t a, std::uint32_t b) {
        return std::tie(requests_[a].time, requests_[a].order) <
               std::tie(requests_[b].time, requests_[b].order);
      },
      [&](std::uint32_t, std::uint32_t i) { serve(requests_[i], hop); });
  for (const LinkRequest& request : requests_) {
    Posted& message = posted_[request.message];
    message.reached = request.time + request.crossing.arrived;
    if (hop == 0 && request.crossing.sent > Time()) {
      message.sent = request.time + request.crossing.sent;
    }
  }
  return any;
}

/// Moves the request's time on to the start of its service.
void RunAhead::serve(LinkRequest& request, std::uint32_t hop) {
  LinkState& link = links_[request.link];
  // Hops are served in turn, so only within one is a lane's own order known.
  const auto turn = std::tie(request.time, request.order);
  const auto last_turn = std::tie(link.last_request, link.last_order);
  gave_up_ = gave_up_ || turn < last_turn || (turn == last_turn && hop != link.last_hop);
  const Time start = std::max(request.time, link.free_at);
  if (start + request.crossing.arrived >= time_limit) {
    refuse_endless_run();
  }
  link = {start + request.crossing.sent, request.time, request.order, hop, sweep_};
  request.time = start;
}

}  // namespace rankcast::engine
