#include "engine/sweep/sweeper.h"

#include <algorithm>
#include <utility>

#include "engine/fast/event_loop.h"
#include "engine/sweep/overlapped_steps.h"
#include "engine/sweep/swept_collectives.h"
#include "engine/sweep/swept_sends.h"

namespace rankcast::engine {
namespace {

class Sweeper final : public EventLoop {
 public:
  Sweeper(const Cells& cells, Observer& observer)
      : EventLoop(cells.run.cluster, observer, cells.run.options),
        cells_(cells),
        gates_(cells),
        sends_(cells, gates_, context_, runner_),
        collectives_(cells, gates_, context_, bindings_, runner_),
        overlapped_(cells, gates_, context_),
        last_sweepers_(cells.sorts) {}

  /// Returns whether all nodes have ended.
  bool run() {
    std::uint64_t nodes = 0;
    for (std::uint32_t index = 0; index < cells_.cells.size(); ++index) {
      const SweptCell& cell = cells_.cells[index];
      nodes += cell.plan->steps.size() * cell.width();
      context_.counters.collectives += cell.plan->rows.collectives.size();
      gates_.open({index, 0, cell.width()}, start_gate);
      release_finished();
    }
    run_until(Time::max());
    if (context_.counters.nodes < nodes) {
      return false;
    }
    assert_idle();
    return true;
  }

 private:
  void handle_on_ranks(const Event& event) override {
    if (event.kind == EventKind::transfer_arrived) {
      return sends_.handle_arrival(event.subject);
    }
    switch (static_cast<SweptEvent>(event.detail)) {
      case SweptEvent::sends_start:
        return sends_.start(event.subject);
      case SweptEvent::sends_arrive:
        return sends_.end_lone_sends(event.subject);
      case SweptEvent::collective_starts:
        return collectives_.start(GroupId(event.subject));
      case SweptEvent::nominal_end:
        return overlapped_.wake(event.subject);
    }
  }

  void end_members() override { collectives_.end_members(); }

  void release_finished() override {
    while (!gates_.ready.empty()) {
      const SegmentAt at = gates_.ready.back();
      gates_.ready.pop_back();
      const SweptCell& cell = cells_.cells[at.places.cell];
      const Segment& segment = cell.plan->segments[at.segment];
      if (at.places.count < cell.width()) {
        cells_.kernel.sweep(*cell.plan, segment,
                            cell.columns.part(at.places.first, at.places.count), frame_);
      } else if (!share_sweep(cell, at.segment)) {
        cells_.kernel.sweep(*cell.plan, segment, cell.columns, frame_);
      }
      pass_on(at);
    }
    context_.counters.nodes = context_.counters.swept_nodes + gates_.ended_steps;
  }

  /// Cells of one sort are swept once for as long as their inputs are the same, and apart from
  /// the moment that they differ. Returns whether another cell's times could be copied.
  bool share_sweep(const SweptCell& cell, std::uint32_t segment) {
    if (cell.sort == none) {
      return false;
    }
    std::vector<const SweptCell*>& last_sweepers = last_sweepers_[cell.sort];
    last_sweepers.resize(cell.plan->segments.size());
    const SweptCell* const other = std::exchange(last_sweepers[segment], &cell);
    if (other == nullptr) {
      return false;
    }
    for (const std::uint32_t row : cell.plan->inputs[segment]) {
      for (std::uint32_t place = 0; place < cell.width(); ++place) {
        if (cell.kept(row, place) != other->kept(row, place)) {
          return false;
        }
      }
    }
    for (const std::uint32_t row : cell.plan->outputs[segment]) {
      for (std::uint32_t place = 0; place < cell.width(); ++place) {
        cell.kept(row, place) = other->kept(row, place);
      }
    }
    ++context_.counters.shared_sweeps;
    return true;
  }

  /// Hands on the steps with events of a segment that has been timed, and opens what follows.
  void pass_on(SegmentAt at) {
    const SweepPlan& plan = *cells_.cells[at.places.cell].plan;
    const std::span<const std::uint32_t> with_events = plan.steps_with_events[at.segment];
    for (const std::uint32_t index : with_events) {
      if (const SweepStep& step = plan.steps[index]; step.kind == SweepStep::Kind::send) {
        sends_.post(at.places, step);
      } else if (step.kind == SweepStep::Kind::collective) {
        collectives_.reach(at.places, step);
      } else {
        overlapped_.post(at.places, step);
      }
    }
    const Segment& segment = plan.segments[at.segment];
    const std::size_t swept =
        (segment.end_step - segment.first_step - with_events.size()) * at.places.count;
    context_.counters.swept_nodes += swept;
    context_.counters.nodes += swept;
    context_.worked(1 + swept / 64);
    gates_.open(at.places, at.segment);
  }

  const Cells& cells_;
  Gates gates_;
  SweptSends sends_;
  SweptCollectives collectives_;
  OverlappedSteps overlapped_;
  std::vector<std::vector<const SweptCell*>> last_sweepers_;  ///< By sort and segment.
  Frame frame_;
};

}  // namespace

std::optional<WorkCounters> run_cells(Cells& cells, Observer& observer) {
  Sweeper sweeper(cells, observer);
  return sweeper.run() ? std::optional(sweeper.counters()) : std::nullopt;
}

}  // namespace rankcast::engine
