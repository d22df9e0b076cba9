#include "engine/sweep/swept_collectives.h"

#include <algorithm>
#include <cassert>

#include "engine/fast/communicators.h"

namespace rankcast::engine {

SweptCollectives::SweptCollectives(const Cells& cells, Gates& gates, Context& context,
                                   Bindings& bindings, CollectiveRunner& runner)
    : cells_(cells),
      gates_(gates),
      context_(context),
      bindings_(bindings),
      runner_(runner),
      communicators_(cells.run.groups.size()) {
  for (std::size_t index = 0; index < communicators_.size(); ++index) {
    if (const GroupId group(index); !cells.planned(group).call_at.empty()) {
      add_communicator(group);
    }
  }
}

void SweptCollectives::add_communicator(GroupId group) {
  const std::vector<Rank>& ranks = cells_.run.groups[group.index()].members;
  const auto members = static_cast<std::uint32_t>(ranks.size());
  const SweptCell& first = cells_.cell_of(ranks.front());
  const auto barriers =
      static_cast<std::uint32_t>(first.group == group ? first.plan->barriers.size() : 0);
  if (barriers == cells_.planned(group).call_at.size()) {
    return;
  }
  communicators_[group.index()] = {members_.size(), absent_.size(), members, barriers};
  absent_.insert(absent_.end(), cells_.planned(group).call_at.size() + 1, members);
  for (const Rank rank : ranks) {
    const Cells::Place& place = cells_.place_of(rank);
    const SweptCell& cell = cells_.cells[place.cell];
    std::uint32_t slot = 0;
    while (cells_.group_of(cell, place.place, slot) != group) {
      ++slot;
    }
    members_.push_back({&cell, cell.plan->collectives[slot].data(), {place.cell, place.place}});
  }
}

void SweptCollectives::reach(Places places, const SweepStep& step) {
  const SweptCell& cell = cells_.cells[places.cell];
  const CompiledNode& node = cell.plan->program->nodes[step.node];
  for (std::uint32_t place = places.first; place < places.end(); ++place) {
    const GroupId group = cells_.group_of(cell, place, node.sequence);
    if (--absent_[communicators_[group.index()].first_count + node.position] == 0) {
      start_those_reached(group);
    }
  }
}

void SweptCollectives::start_those_reached(GroupId group) {
  Communicator& communicator = communicators_[group.index()];
  const PlannedGroup& planned = cells_.planned(group);
  while (communicator.unfinished == 0 &&
         absent_[communicator.first_count + communicator.number] == 0) {
    communicator.unfinished = communicator.members;
    const Time start = gather(communicator);
    if (planned.is_alone || planned.call_at[communicator.number] == replayed_call) {
      begin(group, start);
      end_at_fixed_times(group, start);
    } else {
      context_.clock.schedule(start, EventKind::swept_node, group.index(),
                              static_cast<std::uint32_t>(SweptEvent::collective_starts));
    }
  }
}

/// Returns when it starts.
Time SweptCollectives::gather(const Communicator& communicator) {
  Time start = communicator.free_at;
  reached_.clear();
  for (const Member& member : members_of(communicator)) {
    const std::uint32_t row = step_of(member, communicator.number).kept_event;
    start = std::max(start, reached_.emplace_back(member.cell->kept(row, member.place.first)));
  }
  return start;
}

/// It must just have been gathered.
void SweptCollectives::begin(GroupId group, Time start) {
  Communicator& communicator = communicators_[group.index()];
  const std::uint32_t number = communicator.number;
  for (const Member& member : members_of(communicator)) {
    member.cell->kept(member.rows[number].start, member.place.first) = start;
  }
  const Member& first = members_[communicator.first_member];
  const PlannedGroup& planned = cells_.planned(group);
  const std::uint32_t call = planned.call_at[number];
  communicator.serial = context_.counters.collectives++;
  context_.observer().on_collective_start({
      .time = start,
      .serial = communicator.serial,
      .group = group,
      .node = first.cell->plan->rows.rows[first.rows[number].step].node,
      .members = cells_.run.groups[group.index()].members,
      .reached = reached_,
      .schedule = call == replayed_call ? nullptr : planned.calls[call].schedule.get(),
      .loads = call == replayed_call ? std::span<const LinkLoad>() : planned.calls[call].loads,
  });
}

void SweptCollectives::end_at_fixed_times(GroupId group, Time start) {
  Communicator& communicator = communicators_[group.index()];
  const PlannedGroup& planned = cells_.planned(group);
  const std::uint32_t call = planned.call_at[communicator.number];
  Time shortest = time_limit;
  if (call == replayed_call) {
    for (const Member& member : members_of(communicator)) {
      const Time recorded = step_of(member, communicator.number).cost;
      shortest = recorded == no_time ? shortest : std::min(shortest, recorded);
    }
  } else {
    ++context_.counters.reused_collectives;
  }
  for (std::uint32_t member = 0; member < communicator.members; ++member) {
    const Time lasts = call == replayed_call ? shortest : planned.calls[call].ends[member];
    end_member(communicator, member, std::min(start + lasts, time_limit));
  }
}

const Binding& SweptCollectives::binding_of(GroupId group, std::uint32_t call) {
  const PlannedGroup& planned = cells_.planned(group);
  const auto bind = [this, group, call, &planned]() -> const Binding& {
    return bind_planned(bindings_, group, cells_.run.groups[group.index()], planned, call);
  };
  if (!planned.folded.empty() || cells_.run.cluster.changes) {
    return bind();
  }
  const Binding& surveyed = *planned.surveyed[call];
  const auto [entry, is_new] = borrowed_.try_emplace(&surveyed);
  auto& [binding, rest] = entry->second;
  if (is_new) {
    binding = {.timing = surveyed.timing, .footprint = surveyed.footprint, .folded = &rest};
    rest.in_full = [bind]() -> const Binding& {
      const Binding& own = bind();
      return own.folded == nullptr ? own : own.folded->in_full();
    };
  }
  return binding;
}

void SweptCollectives::start(GroupId group) {
  const Communicator& communicator = communicators_[group.index()];
  const Group& members = cells_.run.groups[group.index()];
  const Time start = gather(communicator);
  assert(start == context_.clock.now);
  begin(group, start);
  const Binding& binding = binding_of(group, cells_.planned(group).call_at[communicator.number]);
  runner_.start({&binding, &members, group, communicator.number, communicator.serial},
                group.index());
}

void SweptCollectives::end_members() {
  runner_.take_news(ends_);
  for (const auto [group, member] : ends_) {
    end_member(communicators_[group], member, context_.clock.now);
    if (communicators_[group].unfinished == 0) {
      start_those_reached(GroupId(group));
    }
  }
}

void SweptCollectives::end_member(Communicator& communicator, std::uint32_t index, Time end) {
  const Member& member = members_[communicator.first_member + index];
  const SweepStep& step = step_of(member, communicator.number);
  member.cell->kept(step.kept_end, member.place.first) = end;
  gates_.end_step(member.place, step);
  communicator.free_at = std::max(communicator.free_at, end);
  if (--communicator.unfinished == 0) {
    ++communicator.number;
    context_.observer().on_collective_end({communicator.free_at, communicator.serial});
  }
}

}  // namespace rankcast::engine
