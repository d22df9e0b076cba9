#include "plan/move_pacer.h"

#include <algorithm>
#include <cmath>

#include "plan/instances.h"

namespace rankcast::plan {
namespace {

bool has_operand(const Move& move, bool (*matches)(Place)) {
  return std::ranges::any_of(move.sources, matches, &Operand::place) ||
         std::ranges::any_of(move.destinations, matches, &Operand::place);
}

}  // namespace

MovePacer::MovePacer(const Plan& plan, const BlockSetup& setup, const Costs& costs, Wiring& wiring,
                     Schedule& schedule)
    : plan_(plan),
      costs_(costs),
      wiring_(wiring),
      schedule_(schedule),
      model_(*costs.library, costs.routes, setup),
      spans_nodes_(std::ranges::min(costs.node_of) != std::ranges::max(costs.node_of)) {
  schedule.blocks = blocks_of(plan);
}

void MovePacer::begin_member(std::uint32_t member, const PairBytes* pair_bytes) {
  if (!spans_nodes_) {
    return;
  }
  proxy_users_ = ProxyUsers(plan_, member, costs_.node_of);
  Bytes total;
  std::int64_t peers = 0;
  for (std::uint32_t peer = 0; pair_bytes != nullptr && peer < plan_.members; ++peer) {
    if (costs_.node_of[peer] != costs_.node_of[member]) {
      total += (*pair_bytes)(member, peer);
      ++peers;
    }
  }
  mean_message_ = total / std::max<std::int64_t>(peers, 1);
}

/// A message that is longer than the others has the proxy to itself when they have ended.
std::int64_t MovePacer::proxy_users(std::uint32_t peer) const {
  const std::int64_t users = proxy_users_.of(lane_, peer);
  return mean_message_ == Bytes() || bytes_ <= mean_message_
             ? users
             : std::max<std::int64_t>(plan_.instances,
                                      users * mean_message_.count() / bytes_.count());
}

void MovePacer::begin_lane(std::uint32_t lane) {
  lane_ = lane;
  is_fenced_ = false;
  sum_.reset();
  block_time_ = slot_time_ = Time();
}

Time MovePacer::fence() {
  return std::exchange(is_fenced_, true) ? Time() : model_.library().signal_fence;
}

bool MovePacer::leaves_node(const Path& path) const {
  return path.kind == PathKind::unicast && costs_.node_of[path.from] != costs_.node_of[path.to];
}

std::uint32_t MovePacer::signal_path(std::uint32_t path) {
  const bool leaves = leaves_node(wiring_.ends_of(path));
  return wiring_.paced(path, Rate::max(), leaves ? model_.library().ll.network_hop : Time());
}

bool MovePacer::joins_sum(const Move& move, const Scope& scope) {
  const auto before = std::exchange(sum_, std::nullopt);
  if (move.sources.size() == 2 && move.destinations.size() == 1 &&
      !has_operand(move, [](Place place) { return place != Place::local; })) {
    sum_.emplace(move.destinations[0].buffer, move.destinations[0].offset.evaluate(scope));
  }
  return sum_ && sum_ == before;
}

std::int64_t MovePacer::begin_move(const Move& move, const Scope& scope, Bytes bytes,
                                   Time memory_time, std::int64_t times) {
  const BlockWork work = model_.work(move, bytes, joins_sum(move, scope));
  const auto is_sent = [](Place place) { return place != Place::local && place != Place::port; };
  const auto is_loaded = [](Place place) {
    return place == Place::peer || place == Place::member_set;
  };
  const bool has_message =
      has_operand(move, [](Place place) { return place == Place::connection; });
  bytes_ = bytes;
  work_ = {std::max(work.on_bytes, memory_time), work.fixed};
  const auto stays_in_node = [&](const Operand& to) {
    const auto peer = static_cast<std::size_t>(to.peer.evaluate(scope));
    return to.place != Place::connection || peer >= costs_.node_of.size() ||
           costs_.node_of[peer] == costs_.node_of[scope.member];
  };
  const bool stalls =
      has_message && (!spans_nodes_ || std::ranges::all_of(move.destinations, stays_in_node));
  stall_ = stalls ? model_.message(bytes, work_, 0).stall : Time();
  pieces_ = has_message && middle_tiles_ == 0 ? model_.pieces(bytes) : 1;
  has_transfer_ = std::ranges::any_of(move.destinations, is_sent, &Operand::place) ||
                  std::ranges::any_of(move.sources, is_loaded, &Operand::place);
  if (spans_nodes_ && !has_transfer_ && !std::ranges::all_of(move.sources, stays_in_node)) {
    work_.on_bytes -= model_.hidden_part(work_.on_bytes, bytes);
  }
  is_fenced_ = false;
  uncounted_times_ = times * tiles();
  block_time_ += work.on_bytes * uncounted_times_;
  schedule_.block_time = std::max(schedule_.block_time, block_time_);
  return pieces_;
}

Op MovePacer::transfer(Place place, std::uint32_t path, Bytes wire, bool is_load) {
  const LibraryModel& library = model_.library();
  const Path ends = wiring_.ends_of(path);
  const bool leaves = leaves_node(ends);
  Pace pace{.least = work_.total() - stall_,
            .extra_latency = leaves ? library.ll.network_hop : Time()};
  double efficiency = 1;
  if (place == Place::connection) {
    pace = model_.message(bytes_, work_, leaves ? proxy_users(ends.to) : 0);
    slot_time_ += pace.by_slots * std::exchange(uncounted_times_, 0);
    schedule_.slot_time = std::max(schedule_.slot_time, slot_time_);
  } else if (place == Place::member_set) {
    efficiency = model_.switch_efficiency();
  } else if (is_load && !leaves) {
    efficiency = library.read_efficiency;
  }
  if (is_load) {
    pace.least = std::max(pace.least, model_.load_time(bytes_));
  }
  // The requests of loads and of the switch take their share of a link. A rate needs one byte.
  const std::int64_t carried = std::llround(static_cast<double>(wire.count()) / efficiency);
  const Bytes amount(std::max<std::int64_t>(1, divide_rounding_up(carried, pieces_)) * tiles());
  Rate limit = rate_for(amount, of_piece(pace.least));
  if (place == Place::connection && !leaves) {
    limit = std::min(limit, costs_.connection_share);
  }
  return {.kind = OpKind::transfer,
          .target = wiring_.paced(path, limit, pace.extra_latency),
          .amount = amount.count()};
}

}  // namespace rankcast::plan
