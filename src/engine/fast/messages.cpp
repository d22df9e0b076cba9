#include "engine/fast/messages.h"

#include <algorithm>
#include <utility>

#include "engine/fast/payloads.h"

namespace rankcast::engine {
namespace {

/// In TransferOwner::op.
constexpr std::uint32_t payload_transfer = 0;
constexpr std::uint32_t handshake_transfer = 1;

TransferOrder order_of(Rank rank, NodeRef node) {
  return {rank, GroupId(), node.rank_program.index(), false, node.index};
}

}  // namespace

Messages::Messages(Context& context, const Planner& planner, CollectiveRunner& runner)
    : context_(context),
      planner_(planner),
      runner_(runner),
      uncounted_rank_program_(context.cluster.gpus.size()),
      has_rank_program_(context.cluster.gpus.size()) {
  runner.claims().on_company = [this](std::uint32_t message) { meet_company(message); };
}

std::vector<std::uint32_t> Messages::count_messages(RankProgramId id) {
  const RankProgram& rank_program = context_.rank_programs[id.index()];
  std::vector<std::uint32_t> first_numbers;
  for (const Mailbox& mailbox : context_.states[id.index()].program->mailboxes) {
    std::uint32_t& count = counts_[{rank_program.rank, rank_program.peers[mailbox.peer_slot],
                                    mailbox.tag, mailbox.sends}];
    first_numbers.push_back(count);
    count += mailbox.length;
  }
  return first_numbers;
}

void Messages::enrol(RankProgramId rank_program) {
  const std::uint32_t rank = context_.rank_programs[rank_program.index()].rank.index();
  if (!has_rank_program_[rank]) {
    has_rank_program_[rank] = true;
    uncounted_rank_program_[rank] = rank_program;
    first_numbers_.emplace_back();
    return;
  }
  if (uncounted_rank_program_[rank].valid()) {
    count_messages(std::exchange(uncounted_rank_program_[rank], RankProgramId()));
  }
  first_numbers_.push_back(count_messages(rank_program));
}

std::uint32_t Messages::message_for(NodeRef ref) {
  const RankProgram& rank_program = context_.rank_programs[ref.rank_program.index()];
  const CompiledNode& compiled = context_.compiled(ref);
  const Mailbox& mailbox =
      context_.states[ref.rank_program.index()].program->mailboxes[compiled.sequence];
  const std::vector<std::uint32_t>& first = first_numbers_[ref.rank_program.index()];
  const Rank peer = rank_program.peers[mailbox.peer_slot];
  const Key key{mailbox.sends ? rank_program.rank : peer, mailbox.sends ? peer : rank_program.rank,
                mailbox.tag, compiled.position + (first.empty() ? 0 : first[compiled.sequence])};
  const auto [entry, is_first_half] = half_matched_.try_emplace(key, 0);
  if (is_first_half) {
    const bool shakes = context_.rules().receive_handshake > Bytes();
    return entry.value() = messages_.add(
               {.key = key, .handshake = shakes ? Handshake::awaited : Handshake::done});
  }
  const std::uint32_t id = entry->second;
  half_matched_.erase(entry);
  return id;
}

RouteId Messages::route_between(Rank from, Rank to) {
  const auto [entry, added] = routes_.try_emplace(pair_of(from, to));
  if (added) {
    context_.router.unicast(context_.cluster.gpu_of(from), context_.cluster.gpu_of(to), 0, route_);
    context_.changes.cluster.avoid_withdrawn(route_, 0);
    entry.value() = context_.routes.add(route_);
  }
  return entry->second;
}

PlannedPeer Messages::way_of(const Message& message) {
  if (const PlannedTraffic* planned = context_.options.planned) {
    return planned->peer(message.send.rank_program, context_.node(message.send).slot);
  }
  const RouteId route = route_between(message.key.from, message.key.to);
  return {message.key.to, route, route};
}

TransferRequest Messages::payload_of(const Message& message) const {
  TransferRequest request =
      payload_request(context_.rules(), planner_, message.key.from, message.way,
                      context_.node(message.send).bytes.value_or(Bytes()));
  request.order = order_of(message.key.from, message.send);
  return request;
}

void Messages::enter_network(TransferRequest request, std::uint32_t message,
                             std::uint32_t purpose) {
  ++context_.counters.transfers;
  request.id = context_.transfers.add({.owner = message, .op = purpose});
  context_.network->start(request);
}

bool Messages::travel_alone(std::uint32_t id, const TransferRequest& request) {
  const Time now = context_.clock.now;
  const std::optional<Crossing> crossing = cross_alone(context_, request);
  if (!crossing ||
      !runner_.claims().try_claim_for_send(context_.routes.contended_links(request.route), id, now,
                                           now + crossing->sent)) {
    return false;
  }
  ++context_.counters.lone_sends;
  messages_[id].left = now;
  arrive_at(id, now + crossing->arrived);
  return true;
}

void Messages::meet_company(std::uint32_t id) {
  Message& message = messages_[id];
  runner_.claims().turn_send_into_user(context_.routes.contended_links(message.way.route));
  message.uses_links = true;
  message.timed_arrival = no_time;
  TransferRequest request = payload_of(message);
  ++context_.counters.transfers;
  request.id = context_.transfers.add({.owner = id, .op = payload_transfer});
  hand_to_network(context_, request, message.left);
}

void Messages::arrive_at(std::uint32_t id, Time time) {
  messages_[id].timed_arrival = time;
  context_.clock.schedule(time, EventKind::timed_send_end, id);
}

void Messages::start_send(NodeRef ref) {
  const std::uint32_t id = message_for(ref);
  Message& message = messages_[id];
  message.send = ref;
  message.sent = context_.clock.now;
  context_.report(ref, NodePhase::started);
  if (message.receive.rank_program.valid() && context_.cost(message.receive) == no_time) {
    context_.report(message.receive, NodePhase::started);
  }
  if (const Time cost = context_.cost(ref); cost != no_time) {
    arrive_at(id, context_.clock.now + cost);
  } else {
    launch_if_cleared(id);
  }
}

void Messages::launch_if_cleared(std::uint32_t id) {
  Message& message = messages_[id];
  if (!message.send.rank_program.valid() || context_.cost(message.send) != no_time ||
      message.handshake != Handshake::done) {
    return;
  }
  message.way = way_of(message);
  if (const TransferRequest request = payload_of(message); !travel_alone(id, request)) {
    message.uses_links = true;
    runner_.use_links(context_.routes.contended_links(message.way.route));
    enter_network(request, id, payload_transfer);
  }
}

void Messages::post_receive(NodeRef ref) {
  const std::uint32_t id = message_for(ref);
  Message& message = messages_[id];
  message.receive = ref;
  message.awaits_receive = false;
  const Time cost = context_.cost(ref);
  if (cost != no_time || message.send.rank_program.valid()) {
    context_.report(ref, NodePhase::started);
  }
  if (cost != no_time) {
    context_.clock.schedule(context_.clock.now + cost, EventKind::node_end,
                            ref.rank_program.index(), ref.index);
  } else if (message.arrived) {
    context_.finish(ref);
  }
  if (message.handshake == Handshake::awaited) {
    message.handshake = Handshake::travelling;
    const RouteId route = message.handshake_route = route_between(message.key.to, message.key.from);
    runner_.use_links(context_.routes.contended_links(route));
    enter_network({.route = route,
                   .bytes = context_.rules().receive_handshake,
                   .order = order_of(message.key.to, ref)},
                  id, handshake_transfer);
  }
  release_if_done(id);
}

void Messages::handle_arrival(std::uint32_t transfer) {
  const TransferOwner owner = context_.transfers[transfer];
  context_.transfers.release(transfer);
  Message& message = messages_[owner.owner];
  if (owner.op == payload_transfer) {
    deliver(owner.owner);
    return;
  }
  runner_.leave_links(context_.routes.contended_links(message.handshake_route));
  message.handshake = Handshake::done;
  launch_if_cleared(owner.owner);
  release_if_done(owner.owner);
}

/// An event whose send has met company since is void. If a later send has taken its place and
/// is due at the same time, either event will do.
void Messages::end_timed_send(std::uint32_t id) {
  if (messages_[id].timed_arrival == context_.clock.now) {
    messages_[id].timed_arrival = no_time;
    deliver(id);
  }
}

void Messages::deliver(std::uint32_t id) {
  Message& message = messages_[id];
  std::span<const LinkId> reported;
  if (message.uses_links) {
    runner_.leave_links(context_.routes.contended_links(message.way.route));
  }
  if (message.way.route.valid()) {
    reported = context_.routes.links(message.way.reported);
  }
  message.arrived = true;
  const bool ends_receive =
      message.receive.rank_program.valid() && context_.cost(message.receive) == no_time;
  context_.observer().on_message({
      .sent = message.sent,
      .arrived = context_.clock.now,
      .from = message.key.from,
      .to = message.key.to,
      .send = message.send,
      .receive = ends_receive ? message.receive : NodeRef(),
      .bytes = context_.node(message.send).bytes.value_or(Bytes()),
      .links = reported,
  });
  context_.finish(message.send);
  if (ends_receive) {
    context_.finish(message.receive);
  }
  release_if_done(id);
}

void Messages::release_if_done(std::uint32_t id) {
  const Message& message = messages_[id];
  if (message.arrived && !message.awaits_receive && message.handshake == Handshake::done) {
    messages_.release(id);
  }
}

void Messages::list_stalls(std::vector<Stall>& stalls) const {
  for (const auto& [key, id] : half_matched_) {
    const Message& message = messages_[id];
    if (!message.send.rank_program.valid() && context_.cost(message.receive) == no_time) {
      stalls.push_back({&context_.node(message.receive), "", {key.to}, {key.from}});
    } else if (message.send.rank_program.valid() && !message.arrived) {
      stalls.push_back({&context_.node(message.send), "", {key.from}, {key.to}});
    }
  }
}

}  // namespace rankcast::engine
