#include "engine/sweep/overlapped_steps.h"

#include <algorithm>
#include <cassert>

namespace rankcast::engine {

void OverlappedSteps::post(Places places, const SweepStep& step) {
  if (knows_all_beside({&step, places})) {
    return end({&step, places});
  }
  // Urgent ranks share an event only if their times are equal.
  const Time* const ends = &cells_.cells[places.cell].kept(step.kept_event, 0);
  Places together{places.cell, places.first};
  for (; together.end() < places.end(); ++together.count) {
    if (step.is_urgent && ends[together.end()] != ends[together.first]) {
      end_when_known({&step, together});
      together = {places.cell, together.end(), 0};
    }
  }
  end_when_known({&step, together});
}

bool OverlappedSteps::knows_all_beside(StepAt at) const {
  const SweptCell& cell = cells_.cells[at.places.cell];
  for (const auto [slot, first, end] : cell.plan->concurrent[at.step->node]) {
    const Time* const ends = &cell.kept(cell.plan->collectives[slot][end - 1].end, 0);
    if (std::find(ends + at.places.first, ends + at.places.end(), not_yet) !=
        ends + at.places.end()) {
      return false;
    }
  }
  return true;
}

void OverlappedSteps::end_when_known(StepAt at) {
  const Time* const ends = &cells_.cells[at.places.cell].kept(at.step->kept_event, 0);
  const Time last = *std::max_element(ends + at.places.first, ends + at.places.end());
  if (last <= context_.clock.now) {
    end(at);
  } else {
    context_.clock.schedule(last, EventKind::swept_node, waiting_.add(at),
                            static_cast<std::uint32_t>(SweptEvent::nominal_end));
  }
}

void OverlappedSteps::wake(std::uint32_t waiting) {
  waiting_.release(waiting);
  end(waiting_[waiting]);
}

void OverlappedSteps::end(StepAt at) {
  const SweptCell& cell = cells_.cells[at.places.cell];
  for (std::uint32_t place = at.places.first; place < at.places.end(); ++place) {
    const CollectiveOverlap overlap = overlap_of(cell, place, *at.step);
    Time& end = cell.kept(at.step->kept_end, place) = cell.kept(at.step->kept_event, place);
    if (overlap.time > Time()) {
      end = std::min(end + context_.rules().extension_for(overlap), time_limit);
    }
  }
  gates_.end_step(at.places, *at.step);
}

CollectiveOverlap OverlappedSteps::overlap_of(const SweptCell& cell, std::uint32_t place,
                                              const SweepStep& step) {
  const Time from = cell.kept(step.kept_start, place);
  const Time until = cell.kept(step.kept_event, place);
  CollectiveOverlap overlap;
  covers_.clear();
  for (const auto [slot, first, end] : cell.plan->concurrent[step.node]) {
    const SweepPlan::CollectiveRows* const all = cell.plan->collectives[slot].data();
    const auto has_ended = [&](const auto& rows) { return cell.kept(rows.end, place) <= from; };
    for (const auto* rows = std::partition_point(all + first, all + end, has_ended);
         rows != all + end && cell.kept(rows->start, place) < until; ++rows) {
      const PlannedGroup& group = cells_.planned(cells_.group_of(cell, place, slot));
      if (const std::uint32_t call = group.call_at[rows - all]; call != replayed_call) {
        const Cover cover{std::max(cell.kept(rows->start, place), from),
                          std::min(cell.kept(rows->end, place), until)};
        assert(cover.start <= cover.end);
        covers_.push_back(cover);
        overlap.block_picoseconds +=
            std::uint64_t{group.calls[call].schedule->blocks} * (cover.end - cover.start).count();
      }
    }
  }
  if (covers_.size() > 1) {
    std::ranges::sort(covers_, {}, &Cover::start);
  }
  Time reached = from;
  for (const auto [start, end] : covers_) {
    overlap.time += std::max(end - std::max(start, reached), Time());
    reached = std::max(reached, end);
  }
  return overlap;
}

}  // namespace rankcast::engine
