#include "engine/sweep/segments.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rankcast::engine {
namespace {

/// A segment runs when the last thing that it waits for is known, which is no later than that
/// thing happens. Each of its steps waits for all of them, so none is ever timed too late.
class SegmentCutter {
 public:
  explicit SegmentCutter(SweepPlan& plan) : plan_(plan) { add_segment({}); }

  void cut() {
    for (const std::uint32_t node : plan_.order.sorted) {
      place(plan_.steps[node]);
    }
  }

 private:
  using Kind = SweepStep::Kind;

  void place(SweepStep& step) {
    std::vector<std::uint32_t> sources;
    const auto add_source = [&](std::uint32_t node) {
      const SweepStep& earlier = plan_.steps[node];
      sources.push_back(earlier.has_event() ? earlier.gate : earlier.segment);
    };
    if (step.kind == Kind::collective) {  // Its communicator sees to its turn.
      std::ranges::for_each(plan_.order.nodes[step.node].parents, add_source);
    } else {
      plan_.order.for_each_earlier(step.node, add_source);
    }
    if (sources.empty()) {
      sources.push_back(start_gate);
    }
    if (step.kind == Kind::receive) {
      sources.push_back(step.gate = add_segment({}));
    }
    step.segment = segment_after(without_implied(std::move(sources)), step.kind == Kind::barrier);
    if (step.kind == Kind::compute && !knows_collectives_beside(step)) {
      step.kind = Kind::overlapped;
    }
    if (step.has_event()) {
      step.gate = add_segment({step.segment});
    }
  }

  std::uint32_t add_segment(std::vector<std::uint32_t> earlier) {
    plan_.segments.emplace_back();
    earlier_.push_back(std::move(earlier));
    visited_.push_back(0);
    return static_cast<std::uint32_t>(plan_.segments.size() - 1);
  }

  std::uint32_t segment_after(const std::vector<std::uint32_t>& sources, bool is_cell_wide) {
    const Segment& first = plan_.segments[sources.front()];
    if (sources.size() == 1 && first.sources > 0 && (first.is_cell_wide || !is_cell_wide)) {
      return sources.front();
    }
    const auto [entry, is_new] = known_.try_emplace({sources, is_cell_wide});
    if (is_new) {
      entry->second = add_segment(sources);
      Segment& segment = plan_.segments.back();
      segment.is_cell_wide = is_cell_wide;
      segment.sources = static_cast<std::uint32_t>(sources.size());
      segment.counter = is_cell_wide || sources.size() > 1 ? plan_.counters++ : none;
      for (const std::uint32_t source : sources) {
        plan_.segments[source].successors.push_back(entry->second);
      }
    }
    return entry->second;
  }

  /// Marks segments from `lowest` on that are done before these run. It may miss some, which
  /// costs time and nothing else.
  void mark_earlier_than(std::vector<std::uint32_t> queue, std::uint32_t lowest) {
    const std::size_t most_visits = queue.size() + 256;
    ++search_;
    for (std::size_t next = 0; next < std::min(queue.size(), most_visits); ++next) {
      for (const std::uint32_t earlier : earlier_[queue[next]]) {
        if (earlier >= lowest && std::exchange(visited_[earlier], search_) != search_) {
          queue.push_back(earlier);
        }
      }
    }
  }

  std::vector<std::uint32_t> without_implied(std::vector<std::uint32_t> sources) {
    if (sources.size() > 1) {
      std::ranges::sort(sources);
      sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
      mark_earlier_than(sources, sources.front());
      std::erase_if(sources, [&](std::uint32_t source) { return visited_[source] == search_; });
    }
    return sources;
  }

  bool knows_collectives_beside(const SweepStep& step) {
    constexpr std::uint32_t most_barriers_beside = 16;
    for (const auto [slot, first, end] : plan_.concurrent[step.node]) {
      // Barriers follow one another, so if the last has been timed, all have.
      const SweepStep& last = plan_.steps[plan_.order.collectives[slot][end - 1]];
      if (last.kind != Kind::barrier || last.segment == start_gate ||
          end - first > most_barriers_beside) {
        return false;
      }
      if (last.segment != step.segment) {
        mark_earlier_than({step.segment}, last.segment);
        if (visited_[last.segment] != search_) {
          return false;
        }
      }
    }
    return true;
  }

  SweepPlan& plan_;
  std::vector<std::vector<std::uint32_t>> earlier_;  ///< By segment.
  std::vector<std::uint32_t> visited_;               ///< By the last search that came there.
  std::uint32_t search_ = 0;
  std::map<std::pair<std::vector<std::uint32_t>, bool>, std::uint32_t> known_;
};

}  // namespace

void cut_into_segments(SweepPlan& plan) { SegmentCutter(plan).cut(); }

}  // namespace rankcast::engine
