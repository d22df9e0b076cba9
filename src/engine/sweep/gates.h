#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/sweep/cells.h"

namespace rankcast::engine {

/// What the detail of a swept_node event asks for.
enum class SweptEvent : std::uint8_t { sends_start, sends_arrive, collective_starts, nominal_end };

struct SegmentAt {
  Places places;
  std::uint32_t segment = 0;
};

/// Counts the sources of each segment as they are done, and lists the segments that have all.
class Gates {
 public:
  explicit Gates(const Cells& cells) : cells_(cells) {
    std::size_t counters = 0;
    for (const SweptCell& cell : cells.cells) {
      first_counter_.push_back(counters);
      counters += cell.plan->cell_counters + std::size_t{cell.plan->rank_counters} * cell.width();
    }
    counters_.resize(counters);
  }

  /// These ranks have ended a step that has an event.
  void end_step(Places places, const SweepStep& step) {
    ended_steps += places.count;
    open(places, step.gate);
  }

  /// The segment is done for these ranks.
  void open(Places places, std::uint32_t done) {
    const SweptCell& cell = cells_.cells[places.cell];
    const SweepPlan& plan = *cell.plan;
    std::uint32_t* const counters = counters_.data() + first_counter_[places.cell];
    for (const std::uint32_t index : plan.successors[done]) {
      const Segment& next = plan.segments[index];
      if (next.counter == none) {
        ready.push_back({places, index});
      } else if (!next.is_cell_wide) {
        count_by_rank(counters + plan.cell_counters + std::size_t{next.counter} * cell.width(),
                      next.sources, {places, index});
      } else {
        counters[next.counter] += places.count;
        if (counters[next.counter] == next.sources * cell.width()) {
          ready.push_back({{places.cell, 0, cell.width()}, index});
        }
      }
    }
  }

  std::vector<SegmentAt> ready;
  std::uint64_t ended_steps = 0;

 private:
  void count_by_rank(std::uint32_t* counters, std::uint32_t sources, SegmentAt next) {
    bool follows_another = false;
    for (std::uint32_t place = next.places.first; place < next.places.end(); ++place) {
      const bool is_ready = ++counters[place] == sources;
      if (is_ready && follows_another) {
        ++ready.back().places.count;
      } else if (is_ready) {
        ready.push_back({{next.places.cell, place}, next.segment});
      }
      follows_another = is_ready;
    }
  }

  const Cells& cells_;
  std::vector<std::uint32_t> counters_;  ///< By cell: those of the cell, then those of its ranks.
  std::vector<std::size_t> first_counter_;  ///< By cell.
};

}  // namespace rankcast::engine
