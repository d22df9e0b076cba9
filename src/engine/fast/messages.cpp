#include "engine/fast/messages.h"

#include <utility>

#include "engine/fast/planned_traffic.h"

namespace rankcast::engine {
namespace {

/// In TransferOwner::op.
constexpr std::uint32_t payload_transfer = 0;
constexpr std::uint32_t handshake_transfer = 1;

bool is_folded(const Context& context) {
  return context.options.planned != nullptr && !context.options.planned->folded_routes.empty();
}

}  // namespace

Messages::Messages(Context& context, const Planner& planner, CollectiveRunner& runner)
    : context_(context),
      planner_(planner),
      runner_(runner),
      uncounted_rank_program_(context.cluster.gpus.size()),
      has_rank_program_(context.cluster.gpus.size()) {}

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
  if (added && is_folded(context_)) {
    const WeightedRoute& folded = context_.options.planned->folded_routes.at({from, to}).contended;
    entry.value() = context_.routes.add(folded.route, folded.weights);
  } else if (added) {
    context_.router.unicast(context_.cluster.gpu_of(from), context_.cluster.gpu_of(to), 0, route_);
    entry.value() = context_.routes.add(route_);
  }
  return entry->second;
}

Allowance Messages::allowance_for(Rank from, Rank to, Bytes bytes) const {
  if (is_folded(context_)) {
    to = context_.options.planned->folded_routes.at({from, to}).real_receiver;
  }
  const plan::Path path = planner_.send_path(from, to, bytes);
  return {transfer_time(bytes, path.rate_limit), context_.rules().send_latency + path.extra_latency,
          path.rate_limit};
}

void Messages::start_transfer(std::uint32_t message, NodeRef by, Rank to, Bytes bytes) {
  const Rank from = context_.rank(by);
  const RouteId route = route_between(from, to);
  const bool is_payload = context_.compiled(by).kind == NodeKind::send;
  if (is_payload) {
    messages_[message].route = route;
  }
  runner_.use_links(context_.routes.contended_links(route));
  ++context_.counters.transfers;
  context_.network->start({
      .id = context_.transfers.add(
          {.owner = message, .op = is_payload ? payload_transfer : handshake_transfer}),
      .route = route,
      .bytes = bytes,
      .allowance = is_payload ? allowance_for(from, to, bytes) : Allowance(),
      .order = {from, GroupId(), by.rank_program.index(), false, by.index},
  });
}

void Messages::start_send(NodeRef ref) { send(message_for(ref), ref); }

void Messages::send_unmatched(NodeRef ref) {
  const RankProgram& rank_program = context_.rank_programs[ref.rank_program.index()];
  const Key key{rank_program.rank, rank_program.peers[context_.node(ref).slot]};
  send(messages_.add({.key = key, .awaits_receive = false}), ref);
}

void Messages::send(std::uint32_t id, NodeRef ref) {
  Message& message = messages_[id];
  message.send = ref;
  message.sent = context_.clock.now;
  context_.report(ref, NodePhase::started);
  if (message.receive.rank_program.valid() && context_.cost(message.receive) == no_time) {
    context_.report(message.receive, NodePhase::started);
  }
  if (const Time cost = context_.cost(ref); cost != no_time) {
    context_.clock.schedule(context_.clock.now + cost, EventKind::replayed_send_end, id);
  } else {
    launch_if_cleared(id);
  }
}

void Messages::launch_if_cleared(std::uint32_t id) {
  const Message& message = messages_[id];
  if (message.send.rank_program.valid() && context_.cost(message.send) == no_time &&
      message.handshake == Handshake::done) {
    start_transfer(id, message.send, message.key.to,
                   context_.node(message.send).bytes.value_or(Bytes()));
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
    start_transfer(id, ref, message.key.from, context_.rules().receive_handshake);
  }
  release_if_done(id);
}

void Messages::handle_arrival(std::uint32_t transfer) {
  const TransferOwner owner = context_.transfers[transfer];
  context_.transfers.release(transfer);
  Message& message = messages_[owner.owner];
  if (owner.op == payload_transfer) {
    runner_.leave_links(context_.routes.contended_links(message.route));
    deliver(owner.owner);
    return;
  }
  runner_.leave_links(
      context_.routes.contended_links(route_between(message.key.to, message.key.from)));
  message.handshake = Handshake::done;
  launch_if_cleared(owner.owner);
  release_if_done(owner.owner);
}

void Messages::end_replayed_send(std::uint32_t message) { deliver(message); }

std::span<const LinkId> Messages::reported_links(const Message& message) const {
  if (!message.route.valid()) {
    return {};
  }
  if (is_folded(context_)) {
    return context_.options.planned->folded_routes.at({message.key.from, message.key.to}).reported;
  }
  return context_.routes.links(message.route);
}

void Messages::deliver(std::uint32_t id) {
  Message& message = messages_[id];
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
      .links = reported_links(message),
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
