#include "engine/sweep/sweeper.h"

#include <algorithm>
#include <utility>

#include "base/huge_pages.h"
#include "engine/fast/event_loop.h"

namespace rankcast::engine {
namespace {

/// Passes on what a swept run has events for, and keeps the starts of its collectives.
class TrafficRelay final : public Observer {
 public:
  TrafficRelay(const Cells& cells, Observer& next) : cells_(cells), next_(next) {}

  void on_collective_start(const CollectiveStart& event) override {
    for (std::size_t member = 0; member < event.members.size(); ++member) {
      const Cells::Place& place = cells_.place_of(event.members[member]);
      const SweptCell& cell = cells_.cells[place.cell];
      cell.kept(cell.plan->step_of(event.nodes[member].index).kept_start, place.place) = event.time;
    }
    next_.on_collective_start(event);
  }
  void on_collective_end(const CollectiveEnd& event) override { next_.on_collective_end(event); }
  void on_message(const MessageEvent& event) override { next_.on_message(event); }

 private:
  const Cells& cells_;
  Observer& next_;
};

/// The sweep works out overlap from its tables, so the loop needs no clocks for it.
EngineOptions without_overlap(EngineOptions options) {
  options.rules.overlap_slowdown = 0;
  options.rules.multiprocessors = 0;
  return options;
}

class Sweeper final : public EventLoop {
 public:
  Sweeper(Cells& cells, Observer& relay)
      : EventLoop(cells.run.cluster, cells.run.planner, relay, without_overlap(cells.run.options)),
        cells_(cells),
        last_sweepers_(cells.sorts) {
    for (const Group& group : cells.run.groups) {
      add_group(group);
    }
    for (const RankProgram& rank_program : cells.run.rank_programs) {
      enrol(rank_program);
      steps_ += rank_program.program->nodes.size();
    }
    std::size_t counters = 0;
    for (const SweptCell& cell : cells.cells) {
      first_counter_.push_back(counters);
      counters += cell.plan->counters * cell.ranks.count;
    }
    reserve_large(counters_, counters);
    counters_.resize(counters);
  }

  /// Returns whether all nodes have ended.
  bool run() {
    for (std::uint32_t cell = 0; cell < cells_.cells.size(); ++cell) {
      for (std::uint32_t place = 0; place < cells_.cells[cell].ranks.count; ++place) {
        open({cell, start_gate, place});
      }
      time_ready_segments();
    }
    run_until(Time::max());
    if (context_.counters.nodes < steps_) {
      return false;
    }
    assert_idle();
    return true;
  }

 private:
  using Kind = SweepStep::Kind;

  struct SegmentAt {
    std::uint32_t cell = 0;
    std::uint32_t segment = 0;
    std::uint32_t place = 0;
  };
  /// The part of a compute node during which one collective ran.
  struct Cover {
    Time start;
    Time end;
    std::uint64_t blocks = 0;
  };

  void handle_on_ranks(const Event& event) override {
    const Rank rank(event.subject);
    const SweepPlan& plan = *cells_.cell_of(rank).plan;
    const SweepStep& step = plan.steps[event.detail];
    const NodeRef ref{cells_.place_of(rank).rank_program, step.node};
    if (step.kind == Kind::send) {
      const Mailbox& box = plan.program->mailboxes[plan.program->nodes[step.node].sequence];
      messages_.send_unmatched(ref, cells_.peer_of(rank, box.peer_slot));
    } else if (step.kind == Kind::collective) {
      communicators_.reach(ref);
    } else {
      end_overlapped(rank, step);
    }
  }

  void prefetch(std::span<const Event> soon) override {
    for (const Event& event : soon) {
      if (event.kind == EventKind::swept_node) {
        __builtin_prefetch(&cells_.place_of(Rank(event.subject)));
        // Unless the run is folded, and so is small, a rank's number is its rank program's.
        if (event.subject < context_.states.size()) {
          __builtin_prefetch(&context_.states[event.subject]);
        }
      }
    }
  }

  void release_finished() override {
    for (const NodeRef ref : context_.finished) {
      const RankNode node{context_.rank(ref), ref.index};
      end_step(node, context_.clock.now);
      if (context_.compiled(ref).kind == NodeKind::send) {
        deliver(node);
      }
    }
    context_.finished.clear();
    time_ready_segments();
  }

  void end_step(RankNode node, Time end) {
    const Cells::Place& place = cells_.place_of(node.rank);
    const SweptCell& cell = cells_.cells[place.cell];
    const SweepStep& step = cell.plan->step_of(node.index);
    cell.kept(step.kept_end, place.place) = end;
    ++context_.counters.nodes;
    open({place.cell, step.gate, place.place});
  }

  void deliver(RankNode send) {
    const std::optional<RankNode> receive = cells_.partner_of(send);
    if (!receive) {
      return;
    }
    const Cells::Place& to = cells_.place_of(receive->rank);
    const SweptCell& receiver = cells_.cells[to.cell];
    const SweepStep& step = receiver.plan->step_of(receive->index);
    if (step.kind == Kind::receive) {
      const SweptCell& sender = cells_.cell_of(send.rank);
      receiver.kept(step.kept_event, to.place) = sender.kept(
          sender.plan->step_of(send.index).kept_event, cells_.place_of(send.rank).place);
      receiver.kept(step.kept_event + 1, to.place) = context_.clock.now;
      open({to.cell, step.gate, to.place});
    }
  }

  [[nodiscard]] static bool knows_all_beside(const SweptCell& cell, std::uint32_t place,
                                             const SweepStep& step) {
    return std::ranges::all_of(cell.plan->concurrent[step.node], [&](const CollectiveRange& range) {
      const std::uint32_t last = cell.plan->order.collectives[range.slot][range.end - 1];
      return cell.kept(cell.plan->step_of(last).kept_end, place) != not_yet;
    });
  }

  /// Each collective that covers the step must have started: so it is at the step's nominal end,
  /// or if all beside it have ended.
  void end_overlapped(Rank rank, const SweepStep& step) {
    const SweptCell& cell = cells_.cell_of(rank);
    const std::uint32_t place = cells_.place_of(rank).place;
    const Time nominal_end = cell.kept(step.kept_event, place);
    Time reached = cell.kept(step.kept_start, place);
    covers_.clear();
    for (const CollectiveRange& range : cell.plan->concurrent[step.node]) {
      add_covers(rank, range, reached, nominal_end);
    }
    std::ranges::sort(covers_, {}, &Cover::start);
    CollectiveOverlap overlap;
    for (const auto& [start, end, blocks] : covers_) {
      overlap.time += std::max(end - std::max(start, reached), Time());
      overlap.block_picoseconds += blocks * (end - start).count();
      reached = std::max(reached, end);
    }
    const Time extension = cells_.run.options.rules.extension_for(overlap);
    end_step({rank, step.node}, std::min(nominal_end + extension, time_limit));
  }

  void add_covers(Rank rank, const CollectiveRange& range, Time from, Time until) {
    const SweptCell& cell = cells_.cell_of(rank);
    const std::uint32_t place = cells_.place_of(rank).place;
    const auto end_of = [&](std::uint32_t node) {
      return cell.kept(cell.plan->step_of(node).kept_end, place);
    };
    const std::vector<std::uint32_t>& nodes = cell.plan->order.collectives[range.slot];
    const auto last = nodes.begin() + range.end;
    for (auto node = std::partition_point(nodes.begin() + range.first, last,
                                          [&](std::uint32_t one) { return end_of(one) <= from; });
         node != last; ++node) {
      const Time start = cell.kept(cell.plan->step_of(*node).kept_start, place);
      if (start >= until) {
        return;
      }
      const PlannedGroup& group = cells_.planned(cells_.group_of(rank, range.slot));
      if (const std::uint32_t call = group.call_at[node - nodes.begin()]; call != replayed_call) {
        covers_.push_back({std::max(start, from), std::min(end_of(*node), until),
                           group.calls[call].schedule->blocks});
      }
    }
  }

  /// The segment is done for this rank.
  void open(SegmentAt done) {
    const SweptCell& cell = cells_.cells[done.cell];
    for (const std::uint32_t index : cell.plan->segments[done.segment].successors) {
      const Segment& next = cell.plan->segments[index];
      const std::size_t width = cell.ranks.count;
      const std::size_t counter = first_counter_[done.cell] + next.counter * width;
      if (next.counter == none ||
          (next.is_cell_wide ? ++counters_[counter] == next.sources * width
                             : ++counters_[counter + done.place] == next.sources)) {
        ready_.push_back({done.cell, index, done.place});
      }
    }
  }

  void time_ready_segments() {
    while (!ready_.empty()) {
      const SegmentAt at = ready_.back();
      ready_.pop_back();
      const SweptCell& cell = cells_.cells[at.cell];
      const Segment& segment = cell.plan->segments[at.segment];
      if (!segment.is_cell_wide) {
        sweep(cell, segment, cell.rank_at(at.place));
        pass_on(at);
        continue;
      }
      if (!share_sweep(at)) {
        sweep(cell, segment, cell.ranks);
      }
      for (std::uint32_t place = 0; place < cell.ranks.count; ++place) {
        pass_on({at.cell, at.segment, place});
      }
    }
  }

  void sweep(const SweptCell& cell, const Segment& segment, const CellRanks& ranks) {
    frame_.reserve((segment.end_step - segment.first_step) * ranks.count);
    cells_.kernel.sweep(*cell.plan, segment, ranks, frame_, 0);
  }

  /// Cells of one sort are swept once for as long as their inputs are the same, and apart from
  /// the moment that they differ. Returns whether another cell's times could be copied.
  bool share_sweep(SegmentAt at) {
    const SweptCell& cell = cells_.cells[at.cell];
    if (cell.sort == none) {
      return false;
    }
    std::vector<const SweptCell*>& last_sweepers = last_sweepers_[cell.sort];
    last_sweepers.resize(cell.plan->segments.size());
    const SweptCell* const other = std::exchange(last_sweepers[at.segment], &cell);
    const Segment& segment = cell.plan->segments[at.segment];
    const auto row_of = [](const SweptCell& owner, std::uint32_t row) {
      return std::span(&owner.kept(row, 0), owner.ranks.count);
    };
    if (other == nullptr || !std::ranges::all_of(segment.inputs, [&](std::uint32_t row) {
          return std::ranges::equal(row_of(cell, row), row_of(*other, row));
        })) {
      return false;
    }
    for (const std::uint32_t row : segment.outputs) {
      std::ranges::copy(row_of(*other, row), row_of(cell, row).begin());
    }
    ++context_.counters.shared_sweeps;
    return true;
  }

  /// Schedules the events of a segment that has been timed for this rank, and opens what follows.
  void pass_on(SegmentAt at) {
    const SweptCell& cell = cells_.cells[at.cell];
    const Segment& segment = cell.plan->segments[at.segment];
    for (const std::uint32_t index : segment.steps_with_events) {
      const SweepStep& step = cell.plan->steps[index];
      const Rank rank = cell.ranks.ranks[at.place];
      if (step.kind == Kind::overlapped && knows_all_beside(cell, at.place, step)) {
        end_overlapped(rank, step);
      } else {
        context_.clock.schedule(cell.kept(step.kept_event, at.place), EventKind::swept_node,
                                rank.index(), index);
      }
    }
    const std::size_t swept =
        segment.end_step - segment.first_step - segment.steps_with_events.size();
    context_.counters.nodes += swept;
    context_.counters.swept_nodes += swept;
    context_.worked(1 + swept / 64);
    open(at);
  }

  Cells& cells_;
  std::uint64_t steps_ = 0;
  std::vector<std::uint32_t> counters_;     ///< By cell, Segment::counter and place.
  std::vector<std::size_t> first_counter_;  ///< By cell.
  std::vector<std::vector<const SweptCell*>> last_sweepers_;  ///< By sort and segment.
  std::vector<SegmentAt> ready_;
  std::vector<Cover> covers_;
  Frame frame_;
};

}  // namespace

std::optional<WorkCounters> run_cells(Cells& cells, Observer& observer) {
  TrafficRelay relay(cells, observer);
  Sweeper sweeper(cells, relay);
  if (!sweeper.run()) {
    return std::nullopt;
  }
  WorkCounters counters = sweeper.counters();
  for (const SweptCell& cell : cells.cells) {
    counters.collectives += cell.plan->rows.collectives.size();
  }
  return counters;
}

}  // namespace rankcast::engine
