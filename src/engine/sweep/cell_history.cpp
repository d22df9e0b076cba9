#include "engine/sweep/cell_history.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/event/clock.h"
#include "engine/sweep/cell_reports.h"

namespace rankcast::engine {

CellHistory::CellHistory(std::unique_ptr<Cells> cells, std::shared_ptr<const void> traffic)
    : traffic_(std::move(traffic)), cells_(std::move(cells)) {
  for (const SweptCell& cell : cells_->cells) {
    for (std::uint32_t place = 0; place < cell.width(); ++place) {
      finish_ = std::max(finish_, finish_of(*cell.plan, cell.columns, place));
    }
  }
  if (finish_ >= time_limit) {
    refuse_endless_run();
  }
}

std::span<const LinkId> CellHistory::links_to_peer(Rank rank, std::uint32_t slot) const {
  return cells_->run.options.planned->routes.links(cells_->planned(rank, slot).reported);
}

std::size_t CellHistory::replay(std::uint32_t index, std::uint32_t segment_index) {
  constexpr std::size_t most_cached_times = std::size_t{1} << 16;
  const std::uint64_t key = std::uint64_t{index} << 32 | segment_index;
  if (const auto known = first_times_.find(key); known != first_times_.end()) {
    return known->second;
  }
  const SweptCell& cell = cells_->cells[index];
  // A walk may go to and fro between a few cells, however large they are.
  if (used_times_ > most_cached_times + 4 * cell.plan->steps.size() * cell.width()) {
    first_times_.clear();
    used_times_ = 0;
  }
  const Segment& segment = cell.plan->segments[segment_index];
  cells_->kernel.replay(*cell.plan, {&segment, 1}, cell.columns, frame_, used_times_);
  const std::size_t times = std::size_t{segment.end_step - segment.first_step} * cell.width();
  return first_times_[key] = std::exchange(used_times_, used_times_ + times);
}

CellHistory::NodeTimes CellHistory::times_of(RankNode which) {
  const Cells::Place& place = cells_->place_of(which.rank);
  const SweptCell& cell = cells_->cells[place.cell];
  const SweepStep& step = cell.plan->step_of(which.index);
  if (step.kind == SweepStep::Kind::collective) {
    return {cell.kept(step.kept_event, place.place), cell.kept(step.kept_start, place.place),
            cell.kept(step.kept_end, place.place)};
  }
  const std::size_t row =
      cell.plan->step_of_node[which.index] - cell.plan->segments[step.segment].first_step;
  const std::size_t at = replay(place.cell, step.segment) + row * cell.width() + place.place;
  return {frame_.reached[at], frame_.start[at], frame_.end[at]};
}

SweptNode CellHistory::node(RankNode which) {
  const CompiledProgram& program = *cells_->cell_of(which.rank).plan->program;
  const CompiledNode& compiled = program.nodes[which.index];
  const auto [reached, start, end] = times_of(which);
  SweptNode node{&program.source->nodes[which.index], reached, start, end};
  node.pairing = which.index;
  if (compiled.kind == NodeKind::collective) {
    node.group = cells_->rank_program_of(which.rank).groups[compiled.sequence];
    node.pairing = compiled.position;
    const PlannedGroup& group = cells_->planned(node.group);
    if (const std::uint32_t call = group.call_at[compiled.position]; call != replayed_call) {
      node.schedule = group.calls[call].schedule.get();
    }
  } else if (compiled.kind == NodeKind::receive) {
    node.pairing = cells_->partner_of(which).value_or(RankNode{{}, none}).index;
  }
  return node;
}

std::vector<RankNode> CellHistory::last_nodes() const {
  std::vector<RankNode> nodes;
  std::set<const SweepPlan*> plans;
  for (const SweptCell& cell : cells_->cells) {
    for (std::uint32_t place = 0; place < cell.width(); ++place) {
      if (finish_of(*cell.plan, cell.columns, place) != finish_ ||
          !plans.insert(cell.plan).second) {
        continue;
      }
      for (const std::uint32_t index : cell.plan->last_steps) {
        const SweepStep& step = cell.plan->steps[index];
        if (cell.kept(step.kept_end, place) == finish_) {
          nodes.push_back({cell.rank(place), step.node});
        }
      }
    }
  }
  return nodes;
}

void CellHistory::add_if_ending(RankNode node, Time time, std::vector<RankNode>& causes) {
  if (times_of(node).end == time) {
    causes.push_back(node);
  }
}

Time CellHistory::causes_of(RankNode which, std::vector<RankNode>& causes) {
  causes.clear();
  const SweptNode swept = node(which);
  if (swept.group.valid()) {
    add_collective_causes(swept, causes);
    return swept.start;
  }
  const bool awaited_a_message =
      cells_->cell_of(which.rank).plan->step_of(which.index).kind == SweepStep::Kind::receive &&
      swept.end > swept.reached;
  const RankNode origin = awaited_a_message ? *cells_->partner_of(which) : which;
  const Time start = times_of(origin).start;
  cells_->cell_of(origin.rank).plan->order.for_each_earlier(origin.index, [&](std::uint32_t other) {
    add_if_ending({origin.rank, other}, start, causes);
  });
  return start;
}

/// It waited for its last members or, if all were there, for the collective before it.
void CellHistory::add_collective_causes(const SweptNode& collective,
                                        std::vector<RankNode>& causes) {
  const std::vector<RankNode> last =
      members_at(collective.group, collective.pairing, &NodeTimes::reached, collective.start);
  if (last.empty()) {
    causes =
        members_at(collective.group, collective.pairing - 1, &NodeTimes::end, collective.start);
  }
  for (const RankNode member : last) {
    for (const std::uint32_t parent :
         cells_->cell_of(member.rank).plan->order.parents[member.index]) {
      add_if_ending({member.rank, parent}, collective.start, causes);
    }
  }
}

std::vector<RankNode> CellHistory::members_at(GroupId group, std::uint32_t number,
                                              Time NodeTimes::* time, Time when) {
  std::vector<RankNode> nodes;
  for (const Rank rank : cells_->run.groups[group.index()].members) {
    const SweepPlan* const plan = cells_->cell_of(rank).plan;
    if (std::ranges::any_of(
            nodes, [&](RankNode other) { return cells_->cell_of(other.rank).plan == plan; })) {
      continue;
    }
    const std::vector<GroupId>& groups = cells_->rank_program_of(rank).groups;
    const auto slot = std::ranges::find(groups, group) - groups.begin();
    const RankNode node{rank, plan->order.collectives[slot][number]};
    if (times_of(node).*time == when) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

}  // namespace rankcast::engine
