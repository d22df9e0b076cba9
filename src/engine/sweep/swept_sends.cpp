#include "engine/sweep/swept_sends.h"

#include <algorithm>
#include <bit>
#include <cassert>

namespace rankcast::engine {

SweptSends::SweptSends(const Cells& cells, Gates& gates, Context& context, CollectiveRunner& runner)
    : cells_(cells),
      gates_(gates),
      context_(context),
      runner_(runner),
      reports_messages_(context.observer().wants_swept_messages()) {
  std::size_t ways = 0;
  for (const SweptCell& cell : cells.cells) {
    first_way_.push_back(ways);
    ways += cell.plan->payloads.size() * cell.width();
  }
  ways_.reserve(ways);
  for (const SweptCell& cell : cells.cells) {
    for (std::uint32_t payload = 0; payload < cell.plan->payloads.size(); ++payload) {
      add_ways(cell, payload);
    }
    context_.worked(1);
  }
  runner.claims().on_company = [this](std::uint32_t claimant) { meet_company(claimant); };
}

void SweptSends::add_ways(const SweptCell& cell, std::uint32_t index) {
  const SweepPlan::Payload& payload = cell.plan->payloads[index];
  for (std::uint32_t place = 0; place < cell.width(); ++place) {
    const Rank rank = cell.rank(place);
    Way way{.receives = receives_of(cell, rank, payload.slot)};
    if (way.receives != nullptr) {
      const Cells::Place& to = cells_.place_of(cells_.rank_program_of(rank).peers[payload.slot]);
      way.cell = to.cell;
      way.place = to.place;
    }
    if (!payload.is_replayed) {
      const TransferRequest request = request_of(rank, payload);
      // The context's table moves as it grows, and this one does not.
      const auto links = context_.options.planned->routes.contended_links(request.route);
      way.first_link = links.data();
      way.links = static_cast<std::uint32_t>(links.size());
      way.alone = cross_alone(context_, request).value_or(Crossing{no_time, no_time});
    }
    if (place > 0) {
      Way& before = ways_.back();
      before.has_parallel_neighbour = before.receives == way.receives && before.cell == way.cell &&
                                      (way.receives == nullptr || before.place + 1 == way.place);
    }
    ways_.push_back(way);
  }
}

/// Null if the peer does not know the rank.
const std::uint32_t* SweptSends::receives_of(const SweptCell& cell, Rank rank, std::uint32_t slot) {
  const Rank peer = cells_.rank_program_of(rank).peers[slot];
  const std::uint32_t their_slot = cells_.slot_of_peer(peer, rank);
  if (their_slot == none) {
    return nullptr;
  }
  const SweepPlan& theirs = *cells_.cell_of(peer).plan;
  const auto [entry, is_new] = receives_.try_emplace({cell.plan, slot, &theirs, their_slot});
  for (std::size_t index = 0; is_new && index < cell.plan->sends.size(); ++index) {
    const auto [node, payload] = cell.plan->sends[index];
    const auto receive =
        cell.plan->payloads[payload].slot == slot ? cells_.partner_of({rank, node}) : std::nullopt;
    const bool waits = receive && theirs.step_of(receive->index).kind == SweepStep::Kind::receive;
    entry->second.push_back(waits ? theirs.step_of_node[receive->index] : none);
  }
  return entry->second.data();
}

TransferRequest SweptSends::request_of(Rank rank, const SweepPlan::Payload& payload) const {
  return payload_request(context_.rules(), cells_.run.planner, rank,
                         cells_.planned(rank, payload.slot), payload.bytes);
}

TransferRequest SweptSends::request_of(const Batch& batch, std::uint32_t place) const {
  const SweptCell& cell = cells_.cells[batch.places.cell];
  return request_of(cell.rank(place),
                    cell.plan->payloads[cell.plan->sends[batch.step->call].payload]);
}

Time SweptSends::start_of(const Batch& batch, std::uint32_t place) const {
  return cells_.cells[batch.places.cell].kept(batch.step->kept_event, place);
}

bool SweptSends::are_parallel(const Batch& batch) {
  return std::all_of(batch.ways + batch.places.first, batch.ways + batch.places.end() - 1,
                     [](const Way& way) { return way.has_parallel_neighbour; });
}

/// Whether nobody needs any of its arrivals before the last.
bool SweptSends::can_end_together(const Batch& batch) const {
  const Way& way = batch.ways[batch.places.first];
  const std::uint32_t receive = way.receives == nullptr ? none : way.receives[batch.step->call];
  return !batch.step->is_urgent && are_parallel(batch) &&
         (receive == none || !cells_.cells[way.cell].plan->steps[receive].is_urgent);
}

void SweptSends::post(Places places, const SweepStep& step) {
  const SweptCell& cell = cells_.cells[places.cell];
  const std::size_t payload = cell.plan->sends[step.call].payload;
  const Way* const ways = &ways_[first_way_[places.cell] + payload * cell.width()];
  const Batch all{&step, ways, places};
  if (std::all_of(ways + places.first, ways + places.end(),
                  [](const Way& way) { return way.links == 0 && way.alone.sent != no_time; })) {
    context_.counters.lone_sends += step.cost == no_time ? places.count : 0;
    return end_at_lone_times(all);
  }
  const std::uint32_t size = places.count > 1 && can_end_together(all) ? most_in_a_batch : 1;
  for (std::uint32_t first = places.first; first < places.end(); first += size) {
    schedule_start({&step, ways, {places.cell, first, std::min(size, places.end() - first)}});
  }
}

void SweptSends::schedule_start(const Batch& batch) {
  Time first = Time::max();
  for (std::uint32_t place = batch.places.first; place < batch.places.end(); ++place) {
    first = std::min(first, start_of(batch, place));
  }
  context_.clock.schedule(first, EventKind::swept_node, batches_.add(batch),
                          static_cast<std::uint32_t>(SweptEvent::sends_start));
}

void SweptSends::start(std::uint32_t id) {
  const Batch batch = batches_[id];
  Time last_arrival = no_time;
  for (std::uint32_t member = 0; member < batch.places.count; ++member) {
    const std::uint32_t place = batch.places.first + member;
    const Way& way = batch.ways[place];
    const Time start = start_of(batch, place);
    if (way.alone.sent != no_time &&
        runner_.claims().try_claim_for_send(links_of(way), id * most_in_a_batch + member,
                                            context_.clock.now, start + way.alone.sent)) {
      ++context_.counters.lone_sends;
      batches_[id].alone |= 1U << member;
      last_arrival = std::max(last_arrival, start + way.alone.arrived);
    } else {
      go_on_apart(batch, place);
    }
  }
  if (last_arrival == no_time) {
    batches_.release(id);
  } else {
    context_.clock.schedule(last_arrival, EventKind::swept_node, id,
                            static_cast<std::uint32_t>(SweptEvent::sends_arrive));
  }
}

void SweptSends::go_on_apart(const Batch& batch, std::uint32_t place) {
  if (start_of(batch, place) > context_.clock.now) {
    schedule_start({batch.step, batch.ways, {batch.places.cell, place}});
  } else {
    runner_.use_links(links_of(batch.ways[place]));
    context_.network->start(enter_network(batch, place));
  }
}

TransferRequest SweptSends::enter_network(const Batch& batch, std::uint32_t place) {
  ++context_.counters.transfers;
  TransferRequest request = request_of(batch, place);
  request.id = context_.transfers.add(
      {.owner = batches_.add({batch.step, batch.ways, {batch.places.cell, place}})});
  return request;
}

void SweptSends::meet_company(std::uint32_t claimant) {
  const std::uint32_t member = claimant % most_in_a_batch;
  batches_[claimant / most_in_a_batch].alone &= ~(1U << member);
  const Batch batch = batches_[claimant / most_in_a_batch];
  const std::uint32_t place = batch.places.first + member;
  const Time start = start_of(batch, place);
  if (start > context_.clock.now) {
    runner_.claims().give_up_send(links_of(batch.ways[place]));
    --context_.counters.lone_sends;
    go_on_apart(batch, place);
  } else {
    runner_.claims().turn_send_into_user(links_of(batch.ways[place]));
    hand_to_network(context_, enter_network(batch, place), start);
  }
}

void SweptSends::end_lone_sends(std::uint32_t id) {
  const Batch batch = batches_[id];
  batches_.release(id);
  if (static_cast<std::uint32_t>(std::popcount(batch.alone)) == batch.places.count) {
    return end_at_lone_times(batch);
  }
  for (std::uint32_t rest = batch.alone; rest != 0; rest &= rest - 1) {
    const std::uint32_t place = batch.places.first + std::countr_zero(rest);
    end_at_lone_times({batch.step, batch.ways, {batch.places.cell, place}});
  }
}

void SweptSends::handle_arrival(std::uint32_t transfer) {
  const std::uint32_t id = context_.transfers[transfer].owner;
  const Batch batch = batches_[id];
  context_.transfers.release(transfer);
  batches_.release(id);
  runner_.leave_links(links_of(batch.ways[batch.places.first]));
  cells_.cells[batch.places.cell].kept(batch.step->kept_end, batch.places.first) =
      context_.clock.now;
  deliver(batch);
}

void SweptSends::end_at_lone_times(const Batch& batch) {
  const SweptCell& cell = cells_.cells[batch.places.cell];
  const SweepStep& step = *batch.step;
  for (std::uint32_t place = batch.places.first; place < batch.places.end(); ++place) {
    const Time lasts = step.cost == no_time ? batch.ways[place].alone.arrived : step.cost;
    cell.kept(step.kept_end, place) = std::min(start_of(batch, place) + lasts, time_limit);
  }
  if (are_parallel(batch)) {
    return deliver(batch);
  }
  for (std::uint32_t place = batch.places.first; place < batch.places.end(); ++place) {
    deliver({batch.step, batch.ways, {batch.places.cell, place}});
  }
}

/// The sends' ends are in the table.
void SweptSends::deliver(const Batch& batch) {
  assert(are_parallel(batch));
  const auto [step, ways, places, alone] = batch;
  gates_.end_step(places, *step);
  for (std::uint32_t place = places.first; reports_messages_ && place < places.end(); ++place) {
    report(batch, place);
  }
  const Way& way = ways[places.first];
  if (way.receives == nullptr || way.receives[step->call] == none) {
    return;
  }
  const SweptCell& sender = cells_.cells[places.cell];
  const SweptCell& receiver = cells_.cells[way.cell];
  const SweepStep& receive = receiver.plan->steps[way.receives[step->call]];
  for (std::uint32_t member = 0; member < places.count; ++member) {
    receiver.kept(receive.kept_event, way.place + member) =
        sender.kept(step->kept_event, places.first + member);
    receiver.kept(receive.kept_event + 1, way.place + member) =
        sender.kept(step->kept_end, places.first + member);
  }
  gates_.open({way.cell, way.place, places.count}, receive.gate);
}

void SweptSends::report(const Batch& batch, std::uint32_t place) {
  const SweptCell& cell = cells_.cells[batch.places.cell];
  const auto [slot, bytes, is_replayed] =
      cell.plan->payloads[cell.plan->sends[batch.step->call].payload];
  const Rank from = cell.rank(place);
  context_.observer().on_message(
      {.sent = start_of(batch, place),
       .arrived = cell.kept(batch.step->kept_end, place),
       .from = from,
       .to = cells_.rank_program_of(from).peers[slot],
       .bytes = bytes,
       .links = is_replayed ? std::span<const LinkId>()
                            : context_.routes.links(cells_.planned(from, slot).reported)});
}

}  // namespace rankcast::engine
