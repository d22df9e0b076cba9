#include "compat/nccl/server/exchanges.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <set>
#include <utility>

#include "compat/nccl/server/fusion.h"

namespace rankcast::live {

void Exchanges::launch(ThreadId thread, std::span<const wire::Call> calls) {
  check_partners(calls);
  std::vector<Contribution> parts;
  std::vector<std::uint32_t> stream_of;
  // A member's calls start together, once all the streams that they name have got there.
  std::map<Member*, std::vector<OpId>> before;
  std::map<const Member*, std::vector<wire::Call>> calls_of;
  for (const wire::Call& call : calls) {
    Member& member = parts_.communicators.member(call.member);
    parts.push_back(prepare(thread, call));
    const std::uint32_t stream = parts_.streams.find(call.stream, member.gpu, thread);
    if (const Rank gpu = parts_.streams.gpu_of(stream); gpu != member.gpu) {
      wire::reject(wire::Status::bad_handle,
                   fmt::format("the stream is on GPU {}, and the communicator on GPU {}",
                               gpu.index(), member.gpu.index()));
    }
    stream_of.push_back(stream);
    calls_of[&member].push_back(call);
    std::ranges::copy(parts_.streams.predecessors(stream, thread),
                      std::back_inserter(before[&member]));
  }
  std::map<const Member*, RoundId> round_of;
  for (auto& [member, operations] : before) {
    operations.push_back(member->tail);
    operations = {parts_.graph.join(operations)};
    const auto ranks = parts_.communicators.members_of(member->group).size();
    round_of[member] = rounds_.open(*member, ranks, calls_of[member]);
  }

  std::set<std::uint64_t> with_later_collective;
  for (std::size_t i = calls.size(); i-- > 0;) {
    parts[i].is_followed =
        !is_message(calls[i]) && !with_later_collective.insert(calls[i].member).second;
  }

  const std::uint64_t batch = parts_.streams.next_batch();
  std::map<Member*, std::vector<OpId>> by_member;
  std::map<std::uint32_t, std::vector<OpId>> by_stream;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    Member& member = parts_.communicators.member(calls[i].member);
    const auto ranks = parts_.communicators.members_of(member.group).size();
    Operation operation{.after = before[&member],
                        .node = std::make_shared<const Node>(node_of(calls[i], ranks)),
                        .gpu = member.gpu,
                        .stream = stream_of[i],
                        .batch = batch,
                        .group = member.group};
    parts[i].round = round_of[&member];
    const OpId id = is_message(calls[i]) ? add_message(parts[i], std::move(operation))
                                         : add_collective(parts[i], std::move(operation));
    by_member[&member].push_back(id);
    by_stream[stream_of[i]].push_back(id);
  }
  for (const auto& [member, operations] : by_member) {
    member->tail = parts_.graph.join(operations);
    member->user = thread;
  }
  for (const auto& [stream, operations] : by_stream) {
    parts_.streams.set_tail(stream, parts_.graph.join(operations));
  }
}

void Exchanges::check_partners(std::span<const wire::Call> calls) {
  std::map<std::uint64_t, int> unmatched_to_self;
  for (const wire::Call& call : calls) {
    const Member& member = parts_.communicators.member(call.member);
    if (member.fault.status != wire::Status::ok) {
      wire::reject(member.fault.status, member.fault.reason);
    }
    if (is_message(call) && std::cmp_equal(call.root, member.rank)) {
      unmatched_to_self[call.member] += call.function == wire::Function::send ? 1 : -1;
    }
  }
  if (std::ranges::any_of(unmatched_to_self, [](const auto& count) { return count.second != 0; })) {
    wire::reject(wire::Status::bad_usage,
                 "a rank's send to itself and its receive must be in the same group");
  }
}

Contribution Exchanges::prepare(ThreadId thread, const wire::Call& call) {
  const Member& member = parts_.communicators.member(call.member);
  const auto ranks = parts_.communicators.members_of(member.group).size();
  const wire::Shape shape = wire::shape_of(call, ranks, member.rank);
  check_buffers(call, member);
  Contribution part{.call = call, .thread = thread};
  part.input = parts_.memory.at(call.input, shape.input * part.bytes());
  part.output = parts_.memory.at(call.output, shape.output * part.bytes());
  if (call.factor_place.allocation != 0) {
    part.factor = parts_.memory.at(call.factor_place, wire::bytes_of(call.type));
  }
  return part;
}

void Exchanges::check_buffers(const wire::Call& call, const Member& member) {
  const auto function = wire::name_of(call.function);
  const auto ranks = parts_.communicators.members_of(member.group).size();
  const Overlap overlap = overlap_of(call, ranks, member.rank);
  if (overlap == Overlap::illegal) {
    report_wrong(
        fmt::format("rank {} of {}", member.rank, parts_.communicators.name_of(member.group)),
        fmt::format("the buffers of {} overlap, and not as in an in-place call", describe(call)),
        "use separate buffers, or " + in_place_form(call.function));
  }
  if (overlap == Overlap::in_place && call.function == wire::Function::alltoall && ranks > 1) {
    parts_.warnings.add("ncclAlltoAll has no in-place form: on real GPUs its result is undefined");
  }
  for (const wire::Place place : {call.input, call.output}) {
    if (const Rank gpu = parts_.memory.gpu_of(place); gpu.valid() && gpu != member.gpu) {
      parts_.warnings.add(fmt::format(
          "{} is given a buffer on another GPU than its communicator's, which real GPUs can reach "
          "only with peer access",
          function));
    }
  }
}

OpId Exchanges::add_collective(Contribution part, Operation operation) {
  Member& member = parts_.communicators.member(part.call.member);
  const auto& members = parts_.communicators.members_of(member.group);
  const MeetingKey key{member.group, member.collectives++};
  Meeting& meeting = meetings_[key];
  if (meeting.called++ == 0) {
    meeting.members.resize(members.size());
    meeting.first_caller = member.rank;
  }
  operation.position = key.second;
  operation.start = [this, key, rank = member.rank](OpId) { reach_collective(key, rank); };
  const OpId id = part.operation = parts_.graph.add(std::move(operation));
  meeting.members[member.rank] = part;

  if (const Contribution& first = meeting.members[meeting.first_caller];
      !agree(first.call, part.call)) {
    const auto [low, high] = std::minmax(meeting.first_caller, member.rank);
    report_wrong(fmt::format("collective {} of {}", key.second + 1,
                             parts_.communicators.name_of(member.group)),
                 fmt::format("the ranks disagree: rank {} calls {}, and rank {} calls {}", low,
                             describe(meeting.members[low].call), high,
                             describe(meeting.members[high].call)),
                 "make the same calls in the same order on every rank");
  }
  for (const Contribution& other : meeting.members) {
    warn_if_ungrouped(other, part);
  }
  for (const Member* other : members) {
    if (other->state == Member::State::aborted) {
      abort(*other);
    }
  }
  return id;
}

OpId Exchanges::add_message(Contribution part, Operation operation) {
  const Member& member = parts_.communicators.member(part.call.member);
  const Member& peer = *parts_.communicators.members_of(member.group).at(part.call.root);
  const bool sends = part.call.function == wire::Function::send;
  const Channel channel{member.group, sends ? member.rank : peer.rank,
                        sends ? peer.rank : member.rank};
  const MessageKey key{channel, (sends ? sends_ : receives_)[channel]++};
  operation.peer = peer.gpu;
  operation.start = [this, key, sends](OpId) { reach_message(key, sends); };
  const OpId id = part.operation = parts_.graph.add(std::move(operation));
  auto& [send, receive, arrival] = messages_[key];
  (sends ? send : receive) = part;

  if (send.operation.valid() && receive.operation.valid()) {
    if (send.call.count != receive.call.count || send.call.type != receive.call.type) {
      report_wrong(parts_.communicators.name_of(member.group),
                   fmt::format("the ranks disagree: rank {} calls {}, and rank {} calls {}",
                               receive.call.root, describe(send.call), send.call.root,
                               describe(receive.call)),
                   "give a send and its receive the same count and type");
    }
    warn_if_ungrouped(send, receive);
    start_sends(rounds_.link(send.round, receive.round));
  } else if (peer.state == Member::State::aborted) {
    abort(peer);
  }
  return id;
}

void Exchanges::warn_if_ungrouped(const Contribution& first, const Contribution& second) {
  if (first.thread == second.thread && second.call.from_nccl1 == 0 &&
      parts_.graph[first.operation].batch != parts_.graph[second.operation].batch) {
    parts_.warnings.add(
        fmt::format("one thread calls {0} for several GPUs without a group, which can hang on real "
                    "GPUs. Write: "
                    "ncclGroupStart(); for (each GPU) {0}(...); ncclGroupEnd();",
                    wire::name_of(first.call.function)));
  }
}

void Exchanges::reach_collective(MeetingKey key, std::uint32_t rank) {
  Meeting& meeting = meetings_.at(key);
  meeting.members[rank].ready = true;
  if (++meeting.ready < meeting.members.size()) {
    return;
  }
  const std::vector<Rank>& gpus = parts_.communicators.groups()[key.first.index()].members;
  const Node& node = *parts_.graph[meeting.members[0].operation].node;
  for (std::uint32_t member = 0; member < gpus.size(); ++member) {
    const Contribution& part = meeting.members[member];
    races_.claim(part, wire::shape_of(part.call, gpus.size(), member));
  }
  if (parts_.moves_data) {
    move_data(gpus.size() > 1 ? parts_.timer.plan_for(gpus, node).get() : nullptr, meeting.members);
  }
  std::vector<Meeting>& group = grouped_[key.first];
  group.push_back(std::move(meetings_.extract(key).mapped()));
  if (!parts_.timer.fuses_groups() || !meetings_.contains({key.first, key.second + 1}) ||
      !std::ranges::all_of(group.back().members, &Contribution::is_followed)) {
    start_collectives(key.first, std::exchange(group, {}));
  }
}

/// Of calls that are timed as one, the first takes the size of all, and the others end with it.
void Exchanges::start_collectives(GroupId group, std::span<const Meeting> meetings) {
  std::vector<Node> nodes;
  nodes.reserve(meetings.size());
  for (const Meeting& meeting : meetings) {
    nodes.push_back(*parts_.graph[meeting.members[0].operation].node);
  }
  const std::vector<Rank>& gpus = parts_.communicators.groups()[group.index()].members;
  for (const auto& [node, calls] : fuse(nodes)) {
    const auto operations = std::make_shared<std::vector<std::vector<OpId>>>(gpus.size());
    auto kept = std::make_shared<const Node>(node);
    Time start;
    for (const std::size_t call : calls) {
      for (std::size_t member = 0; member < gpus.size(); ++member) {
        const OpId id =
            (*operations)[member].emplace_back(meetings[call].members[member].operation);
        start = std::max(start, parts_.graph[id].ready);
        parts_.graph.recast(id, kept, group, parts_.graph[id].position);
      }
      kept = nullptr;
    }
    parts_.timer.start_collective(group, gpus, node, start,
                                  [this, operations](std::uint32_t member, Time end) {
                                    for (const OpId id : (*operations)[member]) {
                                      parts_.graph.finish(id, end);
                                    }
                                  });
  }
}

/// A send is timed from when it is ready, as in a trace. It still holds its stream until the
/// receive is there, so that a program that would hang is found out.
void Exchanges::reach_message(const MessageKey& key, bool by_sender) {
  auto& [send, receive, arrival] = messages_.at(key);
  (by_sender ? send : receive).ready = true;
  // NCCL skips a rank's copy of a buffer onto itself.
  const bool stays_put = key.first.from == key.first.to && send.call.input == receive.call.output;
  if (by_sender && !stays_put) {
    races_.claim(send, {.input = 1});
  }
  if (by_sender && !rounds_.hold(send.round, key)) {
    start_sends({key});
  }
  if (!send.ready || !receive.ready) {
    return;
  }
  if (!stays_put) {
    races_.claim(receive, {.output = 1});
  }
  if (parts_.moves_data && send.input) {
    std::memmove(receive.output.get(), send.input.get(), send.bytes());
  }
  if (const Rounds::Complete round = rounds_.meet(send.round); round.pattern != Pattern::none) {
    start_round(round);
  } else {
    end_if_delivered(key);
  }
}

void Exchanges::start_sends(const Rounds::Sends& sends) {
  for (const MessageKey& key : sends) {
    const Operation& send = parts_.graph[messages_.at(key).send.operation];
    parts_.timer.start_send(
        parts_.communicators.groups()[key.first.group.index()].members, send.gpu, send.peer,
        *send.node, send.ready, [this, key](std::uint32_t, Time end) {
          if (const auto found = messages_.find(key); found != messages_.end()) {
            found->second.arrival = end;
            end_if_delivered(key);
          }
        });
  }
}

/// Each rank's first call becomes the collective, and its others end with that.
void Exchanges::start_round(const Rounds::Complete& round) {
  std::vector<Delivery> deliveries;
  std::map<std::uint32_t, std::set<OpId>> by_rank;
  for (const MessageKey& key : round.sends) {
    const Message message = std::move(messages_.extract(key).mapped());
    deliveries.push_back({key.first.from, key.first.to, Bytes(message.send.bytes())});
    by_rank[key.first.from].insert(message.send.operation);
    by_rank[key.first.to].insert(message.receive.operation);
  }
  const auto [ranks, nodes] = equivalent_of(round.pattern, deliveries);
  const GroupId group = parts_.communicators.group_within(round.sends.front().first.group, ranks);
  const auto operations = std::make_shared<std::vector<std::set<OpId>>>();
  Time start;
  for (std::size_t member = 0; member < ranks.size(); ++member) {
    auto node = std::make_shared<const Node>(nodes[member]);
    for (const OpId id : operations->emplace_back(std::move(by_rank[ranks[member]]))) {
      parts_.graph.recast(id, std::exchange(node, nullptr), group, round_position_);
      start = std::max(start, parts_.graph[id].ready);
    }
  }
  --round_position_;
  parts_.timer.start_collective(group, parts_.communicators.groups()[group.index()].members,
                                nodes.front(), start,
                                [this, operations](std::uint32_t member, Time end) {
                                  for (const OpId id : (*operations)[member]) {
                                    parts_.graph.finish(id, end);
                                  }
                                });
}

bool Exchanges::release_held_sends() {
  const std::set<GroupId> groups = rounds_.holders();
  for (const GroupId group : groups) {
    start_sends(rounds_.give_up(group));
    parts_.warnings.add(fmt::format(
        "on {}, grouped sends waited in vain for the rest of their ring or all-to-all, so they and "
        "all later ones are timed one by one. If a rank was only slow, give a longer --timeout",
        parts_.communicators.name_of(group)));
  }
  return !groups.empty();
}

void Exchanges::end_if_delivered(const MessageKey& key) {
  const auto& [send, receive, arrival] = messages_.at(key);
  if (arrival && receive.ready) {
    parts_.graph.finish(send.operation, *arrival);
    parts_.graph.finish(receive.operation,
                        std::max(*arrival, parts_.graph[receive.operation].ready));
    messages_.erase(key);
  }
}

void Exchanges::abort(const Member& member, std::string_view function) {
  const auto is_cancelled = [&](const auto& entry) {
    const auto& [group, from, to] = entry.first.first;
    const Message& message = entry.second;
    return group == member.group && (from == member.rank || to == member.rank) &&
           !(message.send.operation.valid() && message.receive.operation.valid());
  };
  for (const auto& entry : messages_) {
    if (const Message& message = entry.second; is_cancelled(entry)) {
      for (const Contribution* part : {&message.send, &message.receive}) {
        start_sends(rounds_.close(part->round));
        cancel(*part, member.rank, function);
      }
    }
  }
  std::erase_if(messages_, is_cancelled);
  std::erase_if(meetings_, [&](const auto& entry) {
    const auto& [key, meeting] = entry;
    const bool ends = key.first == member.group && meeting.called < meeting.members.size();
    for (std::size_t rank = 0; ends && rank < meeting.members.size(); ++rank) {
      cancel(meeting.members[rank], member.rank, function);
    }
    return ends;
  });
}

void Exchanges::cancel(const Contribution& part, std::uint32_t aborted_rank,
                       std::string_view function) {
  if (!part.operation.valid()) {
    return;
  }
  parts_.graph.cancel(part.operation);
  parts_.communicators.member(part.call.member).fault = {
      wire::Status::peer_aborted, fmt::format("rank {} aborted the communicator", aborted_rank)};
  parts_.warnings.add(fmt::format("{} cancelled a call of {}, which moved no data", function,
                                  wire::name_of(part.call.function)));
}

void Exchanges::list_stalls(std::vector<Stall>& stalls) const {
  for (const auto& [key, meeting] : meetings_) {
    std::vector<std::uint32_t> ranks(meeting.members.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    add_stall(key.first, meeting.members, ranks, stalls);
  }
  for (const auto& [key, message] : messages_) {
    const auto& [group, from, to] = key.first;
    add_stall(group, std::array{message.send, message.receive}, std::array{from, to}, stalls);
  }
}

void Exchanges::add_stall(GroupId group, std::span<const Contribution> parts,
                          std::span<const std::uint32_t> ranks, std::vector<Stall>& stalls) const {
  const auto first = std::ranges::find_if(parts, &Contribution::ready);
  if (first == parts.end()) {
    return;
  }
  Stall stall;
  std::vector<std::uint32_t> waiting;
  std::vector<std::uint32_t> held;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].operation.valid()) {
      (parts[i].ready ? waiting : held).push_back(ranks[i]);
    } else {
      stall.absent.push_back(parts_.communicators.members_of(group)[ranks[i]]);
    }
  }
  const char* counterpart =
      first->call.function == wire::Function::send ? "needs an ncclRecv" : "needs an ncclSend";
  stall.text = fmt::format(
      "{} wait{} in {} on {}{}, but {}", rank_list(waiting), waiting.size() == 1 ? "s" : "",
      describe(first->call), parts_.communicators.name_of(group),
      is_message(first->call) ? std::string(", which ") + counterpart : "",
      stall.absent.empty() ? rank_list(held) + " queued it behind another call that waits"
                           : excuse_of(stall.absent));
  stalls.push_back(std::move(stall));
}

}  // namespace rankcast::live
