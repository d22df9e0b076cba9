#include "engine/sweep/cell_history.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "engine/event/clock.h"

namespace rankcast::engine {
namespace {

Time finish_of(const SweptCell& cell, std::uint32_t place) {
  Time finish;
  for (const std::uint32_t step : cell.plan->last_steps) {
    finish = std::max(finish, cell.kept(cell.plan->steps[step].kept_end, place));
  }
  return finish;
}

/// An order in which cells with the same times are neighbours: those of one sort with equal tables.
bool comes_before(const SweptCell* a, const SweptCell* b) {
  if (a->sort != b->sort || a->sort == none) {
    return a->sort == b->sort ? a < b : a->sort < b->sort;
  }
  return std::memcmp(a->ranks.table, b->ranks.table, a->table().size_bytes()) < 0;
}

}  // namespace

CellHistory::CellHistory(std::unique_ptr<Cells> cells, std::shared_ptr<const void> traffic)
    : traffic_(std::move(traffic)), cells_(std::move(cells)) {
  for (const SweptCell& cell : cells_->cells) {
    for (std::uint32_t place = 0; place < cell.ranks.count; ++place) {
      finish_ = std::max(finish_, finish_of(cell, place));
    }
  }
  if (finish_ >= time_limit) {
    refuse_endless_run();
  }
}

void CellHistory::report_cells(Observer& observer) const {
  std::vector<const SweptCell*> sorted;
  sorted.reserve(cells_->cells.size());
  for (const SweptCell& cell : cells_->cells) {
    sorted.push_back(&cell);
  }
  std::ranges::stable_sort(sorted, comes_before);
  Frame frame;
  std::vector<Cell> alike;
  std::vector<Time> finish;
  for (std::size_t next = 0; next < sorted.size(); ++next) {
    const SweptCell& cell = *sorted[next];
    const std::size_t width = cell.ranks.count;
    alike.push_back({{cell.ranks.ranks, width}, cell.group});
    if (cell.group.valid()) {
      alike.back().calls = cells_->planned(cell.group).calls;
    }
    if (next + 1 < sorted.size() && !comes_before(&cell, sorted[next + 1])) {
      continue;
    }
    const std::size_t times = cell.plan->steps.size() * width;
    frame.reserve(times);
    for (const Segment& segment : cell.plan->segments) {
      if (segment.sources > 0) {
        cells_->kernel.sweep(*cell.plan, segment, cell.ranks, frame, segment.first_step);
      }
    }
    finish.clear();
    for (std::uint32_t place = 0; place < width; ++place) {
      finish.push_back(finish_of(cell, place));
    }
    observer.on_cells({cell.plan->rows, alike, width, std::span(frame.reached).first(times),
                       std::span(frame.start).first(times), std::span(frame.end).first(times),
                       finish});
    alike.clear();
    if (const auto& progress = cells_->run.options.progress; progress && next % 64 == 0) {
      progress(finish_, ~std::uint64_t{0});
    }
  }
}

const Frame& CellHistory::frame_of(std::uint32_t index, std::uint32_t segment_index) {
  constexpr std::size_t most_cached_times = std::size_t{1} << 21;
  if (const auto known = frames_.find({index, segment_index}); known != frames_.end()) {
    return known->second;
  }
  if (cached_times_ > most_cached_times) {
    frames_.clear();
    cached_times_ = 0;
  }
  const SweptCell& cell = cells_->cells[index];
  const Segment& segment = cell.plan->segments[segment_index];
  Frame& frame = frames_[{index, segment_index}];
  frame.reserve((segment.end_step - segment.first_step) * cell.ranks.count);
  cached_times_ += frame.end.size();
  cells_->kernel.sweep(*cell.plan, segment, cell.ranks, frame, 0);
  return frame;
}

CellHistory::NodeTimes CellHistory::times_of(RankNode which) {
  const Cells::Place& place = cells_->place_of(which.rank);
  const SweptCell& cell = cells_->cells[place.cell];
  const SweepStep& step = cell.plan->step_of(which.index);
  if (step.kind == SweepStep::Kind::collective) {
    return {cell.kept(step.kept_event, place.place), cell.kept(step.kept_start, place.place),
            cell.kept(step.kept_end, place.place)};
  }
  const Frame& frame = frame_of(place.cell, step.segment);
  const std::size_t row =
      cell.plan->step_of_node[which.index] - cell.plan->segments[step.segment].first_step;
  const std::size_t at = row * cell.ranks.count + place.place;
  return {frame.reached[at], frame.start[at], frame.end[at]};
}

SweptNode CellHistory::node(RankNode which) {
  const CompiledProgram& program = *cells_->cell_of(which.rank).plan->program;
  const CompiledNode& compiled = program.nodes[which.index];
  const auto [reached, start, end] = times_of(which);
  SweptNode node{&program.source->nodes[which.index], reached, start, end};
  node.pairing = which.index;
  if (compiled.kind == NodeKind::collective) {
    node.group = cells_->group_of(which.rank, compiled.sequence);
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
    for (std::uint32_t place = 0; place < cell.ranks.count; ++place) {
      if (finish_of(cell, place) != finish_ || !plans.insert(cell.plan).second) {
        continue;
      }
      for (const std::uint32_t index : cell.plan->last_steps) {
        const SweepStep& step = cell.plan->steps[index];
        if (cell.kept(step.kept_end, place) == finish_) {
          nodes.push_back({cell.ranks.ranks[place], step.node});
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
         cells_->cell_of(member.rank).plan->order.nodes[member.index].parents) {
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
