// Lets a collective run ahead although it shares links.
//
// A lane that sends without a pause is, to all other traffic, one long transfer. While every lane
// on a shared link does so, the network holds a *stand-in* for each, and the collective needs no
// events. Such a *stretch* ends early if the rate of a stand-in changes, or if other traffic comes
// to a link that the collective had to itself.

#include <algorithm>
#include <utility>

#include "engine/fast/collective_runner.h"

namespace rankcast::engine {
namespace {

/// A shorter stretch costs more than its messages.
constexpr std::int64_t least_messages = 8;

/// How long a lane has yet to send on a path, after the op at which it stands.
Time sending_ahead(const TimingCache& timing, std::uint32_t path, const LanePosition& position) {
  const plan::Schedule& schedule = *timing.facts->schedule;
  const plan::LaneOps& lane = schedule.lanes[timing.facts->sole_sender[path]];
  std::vector<Int128> before{0};  // By op of the lane, with all passes of the loops that ended.
  Int128 ahead = 0;
  for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
    const plan::Op& op = schedule.ops[index];
    Int128 whole = 0;
    Int128 done = 0;
    if (op.kind == plan::OpKind::repeat) {
      const Int128 pass = before.back() - before[op.target - lane.first_op];
      whole = pass * (op.amount - 1);
      done = op.target <= position.next_op ? pass * position.passes[op.depth] : 0;
    } else if (op.kind == plan::OpKind::transfer && op.target == path) {
      whole = timing.solo->crossings[index].sent.count();
    }
    before.push_back(std::min<Int128>(before.back() + whole, time_limit.count()));
    ahead += index >= position.next_op ? whole - done : 0;
  }
  return Time(static_cast<std::int64_t>(std::min<Int128>(ahead, time_limit.count())));
}

/// When each of these paths would be done if it never paused again. no_time for one that is idle.
/// A pause makes that time later, so a path has not paused between two checkpoints that agree.
std::vector<Time> unbroken_ends(const TimingCache& timing, const Checkpoint& checkpoint,
                                std::span<const std::uint32_t> paths) {
  std::vector<Time> ends(paths.size(), no_time);
  for (const auto& [progress, lane, op] : checkpoint.transfers) {
    const std::uint32_t path = timing.facts->schedule->ops[op].target;
    const auto found = std::ranges::lower_bound(paths, path);
    if (progress.remaining > 0 && found != paths.end() && *found == path) {
      ends[found - paths.begin()] = progress.time +
                                    time_for(progress.remaining, timing.solo->paths[path].rate) +
                                    sending_ahead(timing, path, checkpoint.lanes[lane].position);
    }
  }
  return ends;
}

}  // namespace

/// The present rate of each path that can meet another, and zero for the rest. Empty if one of
/// them is idle, or has several messages at a time.
std::vector<Rate> CollectiveRunner::shared_rates(const Execution& execution) const {
  const Binding& binding = *execution.identity.binding;
  TimingCache& timing = *binding.timing;
  const Shape& shape = *timing.shape;
  std::vector<bool> is_shared(shape.links.size());
  for (const auto [link, number] : binding.routes->links) {
    is_shared[number] = claims_.has_several_users(link);
  }
  if (!timing.solo) {
    timing.solo.emplace(*timing.facts, shape, false);
  }
  std::vector<Rate> rates = lanes_.rates_by_path(execution.run);
  for (std::uint32_t path = 0; path < rates.size(); ++path) {
    const std::uint32_t lane = timing.facts->sole_sender[path];
    const auto meets_others = [&](Shape::Hop hop) -> bool { return is_shared[hop.link]; };
    if (lane == none || (timing.solo->guards_of(path).empty() &&
                         std::ranges::none_of(shape.contended_hops_of(path), meets_others))) {
      rates[path] = Rate();
    } else if (lane == ScheduleFacts::shared || rates[path] == Rate()) {
      return {};
    }
  }
  return rates;
}

std::unique_ptr<CollectiveRunner::Stretch> CollectiveRunner::find_stretch(
    const Execution& execution) {
  const std::vector<Rate> rates = shared_rates(execution);
  std::vector<std::uint32_t> paths;
  for (std::uint32_t path = 0; path < rates.size(); ++path) {
    if (rates[path] != Rate()) {
      paths.push_back(path);
    }
  }
  if (paths.empty()) {
    return nullptr;
  }
  const TimingCache& alone = *execution.identity.binding->timing;
  auto stretch = std::make_unique<Stretch>(
      Stretch{lanes_.checkpoint(execution.run), TimingCache(*alone.facts, *alone.shape), paths});
  stretch->timing.solo.emplace(*alone.facts, *alone.shape, false, rates);
  const Time now = context_.clock.now;
  for (const Checkpoint::Transfer& transfer : stretch->start.transfers) {
    const Time sending = stretch->timing.solo->crossings[transfer.op].sent;
    stretch->pays_from = std::max(stretch->pays_from, now + sending * least_messages);
  }
  const std::vector<Time> ends = unbroken_ends(stretch->timing, stretch->start, paths);
  // It must end before any member does, since members end by events.
  stretch->end = std::min(std::ranges::min(ends) - Time(1), RunAhead::no_horizon);
  for (int trial = 0; trial < 3 && stretch->end >= stretch->pays_from; ++trial) {
    ahead_.reset(context_, stretch->timing, stretch->end);
    ahead_.start_from(stretch->start);
    if (ahead_.run() && ahead_.ended.empty() &&
        unbroken_ends(stretch->timing, ahead_.checkpoint(), paths) == ends) {
      return stretch;
    }
    stretch->end -= (stretch->end - now) / (trial == 0 ? 8 : 2);
  }
  return nullptr;
}

bool CollectiveRunner::may_share_steadily(const Binding& binding) const {
  // With no guards and counters in order, running ahead never gives up, whatever its horizon.
  const ScheduleFacts& facts = *binding.timing->facts;
  return fast_paths_.steady_shares && fast_paths_.run_ahead && facts.can_run_ahead &&
         facts.counters_stay_ordered && !binding.varies &&
         context_.rules().capabilities().hands_over;
}

bool CollectiveRunner::try_to_begin_stretch(std::uint32_t id) {
  Execution& execution = executions_[id];
  const Binding& binding = *execution.identity.binding;
  if (!may_share_steadily(binding) || !binding.timing->stretch_attempts.is_due()) {
    return false;
  }
  execution.stretch = find_stretch(execution);
  if (!execution.stretch) {
    binding.timing->stretch_attempts.note(false);
    return false;
  }
  ++context_.counters.steady_stretches;
  Stretch& stretch = *execution.stretch;
  const Time now = context_.clock.now;
  const Time after_end = stretch.end + Time(1);
  lanes_.abandon(std::exchange(execution.run, none));
  for (const std::uint32_t path : stretch.paths) {
    const Rate rate = stretch.timing.solo->paths[path].rate;
    const TransferRequest request{
        .id = stretch.stand_ins.emplace_back(context_.transfers.add({.owner = id})),
        .route = RouteId(binding.routes->first_route.index() + path),
        .allowance = {.rate_limit = binding.timing->facts->schedule->paths[path].rate_limit},
        .steady_rate = rate};
    context_.network->proceed(request, {now, Work{rate.count()} * (after_end - now).count()});
  }
  std::ranges::remove_copy_if(binding.footprint->links, std::back_inserter(stretch.own_links.links),
                              [&](LinkId link) { return claims_.has_several_users(link); });
  claims_.leave(stretch.own_links.links);
  claims_.claim(stretch.own_links, id, after_end);
  context_.clock.schedule(stretch.end, EventKind::stage_end, id, execution.generation);
  return true;
}

void CollectiveRunner::end_stretch(std::uint32_t id) {
  Execution& execution = executions_[id];
  const std::unique_ptr<Stretch> stretch = std::move(execution.stretch);
  const Time now = context_.clock.now;
  execution.generation = (execution.generation + 1) % event_detail_limit;
  execution.identity.binding->timing->stretch_attempts.note(now >= stretch->pays_from);
  stretch->own_links.claimed_until = now;
  claims_.use(stretch->own_links.links, now, evicted_);
  for (const std::uint32_t transfer : stretch->stand_ins) {
    context_.network->cancel(transfer);
    context_.transfers.release(transfer);
  }
  ahead_.reset(context_, stretch->timing, now);
  ahead_.start_from(stretch->start);
  ahead_.run();
  execution.run = lanes_.open(execution.identity, id);
  lanes_.start_from(execution.run, ahead_.checkpoint());
  await_resumption(id);
}

void CollectiveRunner::decide_rates() {
  context_.network->decide();
  std::vector<std::uint32_t> unsteady = context_.network->take_unsteady_transfers();
  if (unsteady.empty()) {
    return;
  }
  for (std::uint32_t& id : unsteady) {
    id = context_.transfers[id].owner;
  }
  for (const std::uint32_t id : unsteady) {
    if (executions_[id].stretch) {
      end_stretch(id);
    }
  }
  context_.network->decide();  // Each message has taken the place of a stand-in, at the same rate.
}

}  // namespace rankcast::engine
