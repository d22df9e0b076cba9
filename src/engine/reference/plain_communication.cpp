#include <algorithm>

#include "engine/reference/plain_simulation.h"
#include "plan/outline.h"

namespace rankcast::reference {

void PlainSimulation::reach_collective(Task& task) {
  const GroupId group = task.rank_program->groups[task.node->slot];
  const std::vector<Rank>& members = groups_[group.index()].members;
  const auto member = std::ranges::find(members, task.rank_program->rank) - members.begin();
  const std::uint32_t number =
      rules_.rendezvous ? task.number : started_collectives_[{group, task.rank_program->rank}]++;
  meetings_[{group, number}].tasks[static_cast<std::uint32_t>(member)] = &task;
}

bool PlainSimulation::communicators_choose() {
  bool any = false;
  for (auto& [key, meeting] : meetings_) {
    const bool complete = meeting.tasks.size() == groups_[key.first.index()].members.size();
    if (meeting.started.size() < meeting.tasks.size() &&
        (!rules_.rendezvous || (complete && busy_groups_.insert(key.first).second))) {
      start_members(key, meeting);
      any = true;
    }
  }
  return any;
}

void PlainSimulation::start_members(const MeetingKey& key, Meeting& meeting) {
  const Group& group = groups_[key.first.index()];
  Time replayed = Time::max();
  std::vector<const Node*> nodes;
  for (const auto& [member, task] : meeting.tasks) {
    replayed = task->cost == no_time ? replayed : std::min(replayed, task->cost);
    nodes.push_back(task->node);
  }
  if (meeting.started.empty()) {
    meeting.serial = next_serial_++;
    meeting.leader = meeting.tasks.begin()->second;
    if (replayed == Time::max()) {
      nodes.resize(rules_.rendezvous ? nodes.size() : 0);
      const auto schedule =
          plan::in_full(planner_.schedule({key.first, group, *meeting.leader->node, nodes}));
      schedules_.insert(schedule);
      collectives_.emplace_back(
          key, PlainCollective(
                   {agenda_, network_, changing_, router_, group, key.first, key.second}, schedule,
                   [this, key](std::uint32_t member) { end_member(key, member); }));
      meeting.lanes = &collectives_.back().second;
    }
  }
  for (const auto& [member, task] : meeting.tasks) {
    if (!meeting.started.insert(member).second) {
      continue;
    }
    if (!rules_.rendezvous && !same_collective(*meeting.leader->node, *task->node)) {
      report_crossed_collectives(group.name, meeting.leader->rank_program->rank,
                                 *meeting.leader->node, task->rank_program->rank, *task->node);
    }
    report(*task, NodePhase::started);
    if (meeting.lanes != nullptr) {
      collectives_on_[task->rank_program->rank].insert(meeting.lanes->schedule().blocks);
      meeting.lanes->start_member(member);
    } else {
      agenda_.at(agenda_.now + replayed, [this, key, member = member] { end_member(key, member); });
    }
  }
  if (meeting.started.size() == group.members.size()) {
    report_start(key, meeting);
  }
}

void PlainSimulation::report_start(const MeetingKey& key, const Meeting& meeting) {
  std::vector<NodeRef> refs;
  std::vector<Time> reached;
  for (const auto& [member, task] : meeting.tasks) {
    refs.push_back(task->ref);
    reached.push_back(task->reached);
  }
  const bool simulated = meeting.lanes != nullptr;
  loads_.push_back(simulated ? meeting.lanes->loads() : std::vector<LinkLoad>());
  observer_.on_collective_start({agenda_.now, meeting.serial, key.first, meeting.leader->node,
                                 groups_[key.first.index()].members, refs, reached,
                                 simulated ? &meeting.lanes->schedule() : nullptr, loads_.back()});
}

void PlainSimulation::end_member(const MeetingKey& key, std::uint32_t member) {
  Meeting& meeting = meetings_.at(key);
  Task& task = *meeting.tasks.at(member);
  if (meeting.lanes != nullptr) {
    collectives_on_[task.rank_program->rank].extract(meeting.lanes->schedule().blocks);
  }
  finish(task);
  if (++meeting.finished == groups_[key.first.index()].members.size()) {
    observer_.on_collective_end({agenda_.now, meeting.serial});
    busy_groups_.erase(key.first);
    meetings_.erase(key);
  }
}

PlainSimulation::Letter& PlainSimulation::letter_of(const Task& task) {
  const Rank peer = task.rank_program->peers[task.node->slot];
  return task.node->kind == NodeKind::send
             ? letters_[{task.rank_program->rank, peer, task.node->tag, task.number}]
             : letters_[{peer, task.rank_program->rank, task.node->tag, task.number}];
}

Transfer PlainSimulation::transfer_by(const Task& task, Bytes bytes) {
  Transfer transfer{.bytes = bytes,
                    .order = {task.rank_program->rank.index(), GroupId().index(),
                              task.ref.rank_program.index(), 0, task.ref.index}};
  router_.unicast(cluster_.gpu_of(task.rank_program->rank),
                  cluster_.gpu_of(task.rank_program->peers[task.node->slot]), 0, transfer.route);
  changing_.avoid_withdrawn(transfer.route, 0);
  return transfer;
}

void PlainSimulation::start_send(Task& task) {
  Letter& letter = letter_of(task);
  letter.send = &task;
  report(task, NodePhase::started);
  if (letter.receive != nullptr && letter.receive->cost == no_time) {
    report(*letter.receive, NodePhase::started);
  }
  if (task.cost != no_time) {
    agenda_.at(agenda_.now + task.cost, [this, &letter] { deliver(letter, {}); });
  } else if (letter.cleared || rules_.receive_handshake == Bytes()) {
    send_payload(letter);
  }
}

void PlainSimulation::post_receive(Task& task) {
  Letter& letter = letter_of(task);
  letter.receive = &task;
  if (task.cost != no_time) {
    run_for(task, task.cost);
  } else if (letter.arrived) {
    run_for(task, Time());
  } else if (letter.send != nullptr) {
    report(task, NodePhase::started);
  }
  if (rules_.receive_handshake > Bytes()) {
    Transfer handshake = transfer_by(task, rules_.receive_handshake);
    handshake.on_arrival = [this, &letter] {
      letter.cleared = true;
      if (letter.send != nullptr && letter.send->cost == no_time) {
        send_payload(letter);
      }
    };
    network_.start(std::move(handshake));
  }
}

void PlainSimulation::send_payload(Letter& letter) {
  Transfer payload = transfer_by(*letter.send, letter.send->node->bytes.value_or(Bytes()));
  const RankProgram& sender = *letter.send->rank_program;
  const plan::Path path =
      planner_.send_path(sender.rank, sender.peers[letter.send->node->slot], payload.bytes);
  payload.rate_limit = path.rate_limit;
  payload.extra_latency = rules_.send_latency + path.extra_latency;
  payload.on_arrival = [this, &letter, route = payload.route] { deliver(letter, route); };
  network_.start(std::move(payload));
}

void PlainSimulation::deliver(Letter& letter, const Route& route) {
  Task& send = *letter.send;
  const bool ends_receive = letter.receive != nullptr && letter.receive->cost == no_time;
  letter.arrived = true;
  observer_.on_message({send.reached, agenda_.now, send.rank_program->rank,
                        send.rank_program->peers[send.node->slot], send.ref,
                        ends_receive ? letter.receive->ref : NodeRef(),
                        send.node->bytes.value_or(Bytes()), route.links});
  finish(send);
  if (ends_receive) {
    finish(*letter.receive);
  }
}

std::vector<Stall> PlainSimulation::stalls() const {
  std::vector<Stall> stalls;
  for (const auto& [key, meeting] : meetings_) {
    const Group& group = groups_[key.first.index()];
    Stall stall{.group = group.name};
    for (std::uint32_t member = 0; member < group.members.size(); ++member) {
      const auto task = meeting.tasks.find(member);
      if (task == meeting.tasks.end()) {
        stall.awaited.push_back(group.members[member]);
      } else if (!task->second->finished) {
        stall.node = stall.node == nullptr ? task->second->node : stall.node;
        stall.waiting.push_back(group.members[member]);
      }
    }
    if (stall.node != nullptr && (!stall.awaited.empty() || !meeting.started.empty())) {
      stalls.push_back(stall);
    }
  }
  for (const auto& [key, letter] : letters_) {
    for (const Task* task : {letter.send, letter.receive}) {
      if (task != nullptr && !task->finished) {
        stalls.push_back({task->node,
                          "",
                          {task->rank_program->rank},
                          {task->rank_program->peers[task->node->slot]}});
      }
    }
  }
  return stalls;
}

}  // namespace rankcast::reference
