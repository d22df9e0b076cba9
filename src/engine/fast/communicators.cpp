#include "engine/fast/communicators.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/text.h"

namespace rankcast::engine {

const Binding& bind_planned(Bindings& bindings, GroupId id, const Group& group,
                            const PlannedGroup& planned, std::uint32_t call) {
  if (!planned.folded.empty()) {
    return bindings.bind(id, group, planned.folded[call]);
  }
  const Binding& binding = bindings.bind(id, group, planned.calls[call].schedule);
  if (!binding.timing->ending && !binding.varies) {
    binding.timing->ending = finish_times_of(planned.calls[call].ends);
  }
  return binding;
}

Communicators::Communicators(Context& context, Planner& planner, Bindings& bindings,
                             CollectiveRunner& runner, OverlapClocks& overlap)
    : context_(context),
      planner_(planner),
      bindings_(bindings),
      runner_(runner),
      overlap_(overlap) {}

GroupId Communicators::add_group(Group group) {
  Communicator& communicator = communicators_.emplace_back();
  communicator.group = std::move(group);
  for (const Rank rank : communicator.group.members) {
    communicator.member_of.emplace_back(rank, communicator.member_of.size());
  }
  std::ranges::sort(communicator.member_of);
  communicator.numbered.resize(communicator.member_of.size());
  return GroupId(communicators_.size() - 1);
}

void Communicators::enrol(RankProgramId id) {
  const RankProgram& rank_program = context_.rank_programs[id.index()];
  RankProgramState& state = context_.states[id.index()];
  state.first_membership = static_cast<std::uint32_t>(context_.memberships.size());
  context_.memberships.resize(state.first_membership + rank_program.groups.size());
  for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
    const std::uint32_t collectives = state.program->collectives_in_slot[slot];
    if (collectives == 0) {
      continue;
    }
    Communicator& communicator = communicators_.at(rank_program.groups[slot].index());
    const auto found =
        std::ranges::lower_bound(communicator.member_of, std::pair(rank_program.rank, 0U));
    if (found == communicator.member_of.end() || found->first != rank_program.rank) {
      report_wrong("group " + quote(communicator.group.name),
                   fmt::format("rank {} uses it and is not a member", rank_program.rank.index()),
                   "add the rank to the group");
    }
    std::uint32_t& numbered = communicator.numbered[found->second];
    context_.memberships[state.first_membership + slot] = {rank_program.groups[slot], found->second,
                                                           numbered};
    numbered += context_.rules().rendezvous ? collectives : 0;
  }
}

std::uint32_t Communicators::join_gathering(GroupId group, std::uint32_t number) {
  std::vector<Numbered>& open = communicators_[group.index()].open;
  auto found = std::ranges::lower_bound(open, number, {}, &Numbered::first);
  if (found == open.end() || found->first != number) {
    found = open.emplace(found, number, new_gathering(group, number));
  }
  const std::uint32_t id = found->second;
  if (--gatherings_[id].absent == 0) {
    open.erase(found);
  }
  return id;
}

std::uint32_t Communicators::new_gathering(GroupId group, std::uint32_t number) {
  Communicator& communicator = communicators_[group.index()];
  std::uint32_t id = 0;
  const auto members = static_cast<std::uint32_t>(communicator.group.members.size());
  if (communicator.spare_gatherings.empty()) {
    id = static_cast<std::uint32_t>(gatherings_.size());
    gatherings_.push_back({.group = group,
                           .nodes = std::vector<const Node*>(members),
                           .refs = std::vector<NodeRef>(members),
                           .reached = std::vector<Time>(members)});
  } else {
    id = communicator.spare_gatherings.back();
    communicator.spare_gatherings.pop_back();
  }
  Gathering& gathering = gatherings_[id];
  gathering.number = number;
  gathering.absent = gathering.unfinished = members;
  gathering.execution = none;
  gathering.replayed = no_time;
  gathering.binding = nullptr;
  gathering.schedule = nullptr;
  gathering.loads = {};
  return id;
}

void Communicators::reach(NodeRef ref) {
  const CompiledNode& compiled = context_.compiled(ref);
  const auto [group, member, first_number] =
      context_.memberships[context_.states[ref.rank_program.index()].first_membership +
                           compiled.sequence];
  const bool rendezvous = context_.rules().rendezvous;
  const std::uint32_t number = rendezvous ? first_number + compiled.position
                                          : communicators_[group.index()].numbered[member]++;
  const std::uint32_t id = join_gathering(group, number);
  Gathering& gathering = gatherings_[id];
  gathering.nodes[member] = &context_.node(ref);
  gathering.refs[member] = ref;
  gathering.reached[member] = context_.clock.now;
  if (const Time cost = context_.cost(ref); cost != no_time) {
    gathering.replayed = gathering.replayed == no_time ? cost : std::min(gathering.replayed, cost);
  }
  if (!rendezvous) {
    if (gathering.joining.empty()) {
      joined_.push_back(id);
    }
    gathering.joining.push_back(member);
  } else if (gathering.absent == 0) {
    std::vector<Numbered>& complete = communicators_[group.index()].complete;
    complete.emplace_back(number, id);
    std::ranges::push_heap(complete, std::greater<>());
    ask_to_choose(group);
  }
}

void Communicators::ask_to_choose(GroupId group) {
  Communicator& communicator = communicators_[group.index()];
  if (!communicator.busy && !communicator.must_choose && !communicator.complete.empty()) {
    communicator.must_choose = true;
    choosing_.push_back(group);
  }
}

bool Communicators::choose() {
  const bool any = !choosing_.empty() || !joined_.empty();
  for (const GroupId group : choosing_) {
    Communicator& communicator = communicators_[group.index()];
    communicator.must_choose = false;
    communicator.busy = true;
    std::ranges::pop_heap(communicator.complete, std::greater<>());
    const std::uint32_t id = communicator.complete.back().second;
    communicator.complete.pop_back();
    start_together(id);
  }
  choosing_.clear();
  for (const std::uint32_t id : joined_) {
    start_joining(id);
  }
  joined_.clear();
  return any;
}

RunIdentity Communicators::bind(Gathering& gathering, std::span<const Node* const> member_nodes) {
  const Group& group = communicators_[gathering.group.index()].group;
  if (context_.options.planned != nullptr) {
    const PlannedGroup& planned = context_.options.planned->groups[gathering.group.index()];
    const std::uint32_t call = planned.call_at[gathering.number];
    gathering.binding = &bind_planned(bindings_, gathering.group, group, planned, call);
    gathering.schedule = planned.calls[call].schedule.get();
    gathering.loads = planned.calls[call].loads;
  } else {
    gathering.binding =
        &bindings_.bind(gathering.group, group,
                        planner_.schedule({gathering.group, group, *gathering.node, member_nodes}));
    gathering.schedule = gathering.binding->timing->facts->schedule.get();
    gathering.loads = gathering.binding->loads;
  }
  return {gathering.binding, &group, gathering.group, gathering.number, gathering.serial};
}

void Communicators::start_together(std::uint32_t id) {
  Gathering& gathering = gatherings_[id];
  const Time now = context_.clock.now;
  const bool simulated = gathering.replayed == no_time;
  gathering.serial = context_.counters.collectives++;
  gathering.node = gathering.nodes.front();
  for (const NodeRef ref : gathering.refs) {
    context_.report(ref, NodePhase::started);
  }
  if (simulated) {
    const RunIdentity identity = bind(gathering, gathering.nodes);
    for (const Rank rank : identity.group->members) {
      overlap_.add_collectives(rank, now, 1, gathering.schedule->blocks);
    }
    report_start(gathering);
    runner_.start(identity, id);
  } else {
    report_start(gathering);
    context_.clock.schedule(now + gathering.replayed, EventKind::replayed_collective_end, id);
  }
}

void Communicators::start_joining(std::uint32_t id) {
  Gathering& gathering = gatherings_[id];
  const Group& group = communicators_[gathering.group.index()].group;
  std::ranges::sort(gathering.joining);
  const bool is_first = gathering.binding == nullptr;
  if (is_first) {
    gathering.serial = context_.counters.collectives++;
    gathering.leader = gathering.joining.front();
    gathering.node = gathering.nodes[gathering.leader];
  }
  for (const std::uint32_t member : gathering.joining) {
    const Node& node = *gathering.nodes[member];
    if (!same_collective(*gathering.node, node)) {
      report_crossed_collectives(group.name, group.members[gathering.leader], *gathering.node,
                                 group.members[member], node);
    }
    context_.report(gathering.refs[member], NodePhase::started);
  }
  const RunIdentity identity = is_first ? bind(gathering, {}) : RunIdentity();
  for (const std::uint32_t member : gathering.joining) {
    overlap_.add_collectives(group.members[member], context_.clock.now, 1,
                             gathering.schedule->blocks);
  }
  if (gathering.absent == 0) {
    report_start(gathering);
  }
  if (is_first && gathering.absent == 0) {
    runner_.start(identity, id);
  } else {
    gathering.execution = is_first ? runner_.open(identity, id) : gathering.execution;
    runner_.start_members(gathering.execution, gathering.joining);
  }
  gathering.joining.clear();
}

void Communicators::report_start(const Gathering& gathering) {
  context_.observer().on_collective_start({
      .time = context_.clock.now,
      .serial = gathering.serial,
      .group = gathering.group,
      .node = gathering.node,
      .members = communicators_[gathering.group.index()].group.members,
      .nodes = gathering.refs,
      .reached = gathering.reached,
      .schedule = gathering.schedule,
      .loads = gathering.loads,
  });
}

void Communicators::end_replayed(std::uint32_t id) {
  const auto members = static_cast<std::uint32_t>(gatherings_[id].refs.size());
  for (std::uint32_t member = 0; member < members; ++member) {
    end_member(id, member);
  }
}

void Communicators::end_members() {
  runner_.take_news(ends_);
  for (const auto [id, member] : ends_) {
    overlap_.add_collectives(context_.rank(gatherings_[id].refs[member]), context_.clock.now, -1,
                             gatherings_[id].schedule->blocks);
    end_member(id, member);
  }
}

void Communicators::end_member(std::uint32_t id, std::uint32_t member) {
  Gathering& gathering = gatherings_[id];
  gathering.nodes[member] = nullptr;
  context_.finish(gathering.refs[member]);
  if (--gathering.unfinished > 0) {
    return;
  }
  context_.observer().on_collective_end({context_.clock.now, gathering.serial});
  Communicator& communicator = communicators_[gathering.group.index()];
  communicator.spare_gatherings.push_back(id);
  communicator.busy = false;
  ask_to_choose(gathering.group);
}

bool Communicators::is_idle() const {
  return std::ranges::all_of(communicators_, [](const Communicator& communicator) {
    return !communicator.busy && communicator.complete.empty();
  });
}

void Communicators::list_stalls(std::vector<Stall>& stalls) const {
  for (const Gathering& gathering : gatherings_) {
    const Communicator& communicator = communicators_[gathering.group.index()];
    if (gathering.absent == 0 && gathering.binding == nullptr) {
      continue;  // It only waits for its communicator, whose own collective is listed.
    }
    Stall stall{.group = communicator.group.name};
    for (std::uint32_t member = 0; member < gathering.nodes.size(); ++member) {
      const Rank rank = communicator.group.members[member];
      if (gathering.nodes[member] != nullptr) {
        stall.node = stall.node == nullptr ? gathering.nodes[member] : stall.node;
        stall.waiting.push_back(rank);
      } else if (context_.rules().rendezvous ? gathering.absent > 0
                                             : communicator.numbered[member] <= gathering.number) {
        stall.awaited.push_back(rank);
      }
    }
    if (stall.node != nullptr) {
      stalls.push_back(std::move(stall));
    }
  }
}

}  // namespace rankcast::engine
