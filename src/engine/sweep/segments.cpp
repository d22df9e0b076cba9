#include "engine/sweep/segments.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {
namespace {

/// A segment runs when the last thing that it waits for is known, which is no later than that
/// thing happens. Each of its steps waits for all of them, so none is ever timed too late.
class SegmentCutter {
 public:
  explicit SegmentCutter(SweepPlan& plan) : plan_(plan) { add_segment({}); }

  void cut() {
    mark_urgent_steps();
    for (const std::uint32_t node : plan_.order.sorted) {
      place(plan_.steps[node]);
    }
    plan_.successors = Lists<std::uint32_t>::gather(earlier_.size(), [&](const auto& add) {
      for (std::uint32_t segment = 0; segment < earlier_.size(); ++segment) {
        for (const std::uint32_t source :
             earlier_[segment].first(plan_.segments[segment].sources)) {
          add(source, segment);
        }
      }
    });
  }

 private:
  using Kind = SweepStep::Kind;

  static bool is_traffic(const SweepStep& step) {
    return step.kind == Kind::send || step.kind == Kind::collective;
  }
  static bool must_be_timed_by_rank(const SweepStep& step) {
    return is_traffic(step) || (step.is_urgent && step.kind != Kind::barrier);
  }

  void mark_urgent_steps() {
    const auto [ended, later] = CollectiveBounds(plan_.order, plan_.barriers);
    // By node: the fewest barriers that come before some traffic that waits for it.
    std::vector<std::uint32_t> fewest(plan_.steps.size(), none);
    for (auto node = plan_.order.sorted.rbegin(); node != plan_.order.sorted.rend(); ++node) {
      SweepStep& step = plan_.steps[*node];
      step.is_urgent = fewest[*node] <= later[*node];
      const std::uint32_t own = is_traffic(step) ? ended[*node] : fewest[*node];
      plan_.order.for_each_earlier(
          *node, [&](std::uint32_t other) { fewest[other] = std::min(fewest[other], own); });
    }
  }

  template <typename Visit>
  void for_each_awaited(const SweepStep& step, const Visit& visit) {
    const auto visit_node = [&](std::uint32_t node) { visit(plan_.steps[node]); };
    if (step.kind == Kind::collective) {  // Its communicator sees to its turn.
      std::ranges::for_each(plan_.order.parents[step.node], visit_node);
    } else {
      plan_.order.for_each_earlier(step.node, visit_node);
    }
  }

  void place(SweepStep& step) {
    sources_.clear();
    for_each_awaited(step, [&](const SweepStep& other) {
      sources_.push_back(other.has_event() ? other.gate : other.segment);
    });
    if (sources_.empty()) {
      sources_.push_back(start_gate);
    }
    drop_implied_sources();
    if (step.kind == Kind::receive) {
      sources_.push_back(step.gate = add_segment({}));
    }
    step.segment = segment_after_sources(!must_be_timed_by_rank(step));
    if (step.kind == Kind::compute && !knows_collectives_beside(step)) {
      step.kind = Kind::overlapped;
    }
    if (step.has_event()) {
      step.gate = add_segment({&step.segment, 1});
    }
  }

  std::uint32_t add_segment(std::span<const std::uint32_t> earlier) {
    plan_.segments.emplace_back();
    std::ranges::for_each(earlier, [&](std::uint32_t segment) { earlier_.add(segment); });
    earlier_.close_list();
    visited_.push_back(0);
    newest_successor_.push_back(none);
    return earlier_.size() - 1;
  }

  std::uint32_t segment_after_sources(bool is_cell_wide) {
    const std::uint32_t last = sources_.back();
    const Segment& source = plan_.segments[last];
    if (sources_.size() == 1 && source.sources > 0 && (source.is_cell_wide || !is_cell_wide)) {
      return last;
    }
    if (const std::uint32_t known = newest_successor_[last];
        known != none && plan_.segments[known].is_cell_wide == is_cell_wide &&
        std::ranges::equal(earlier_[known], sources_)) {
      return known;
    }
    const std::uint32_t added = add_segment(sources_);
    Segment& segment = plan_.segments.back();
    segment.is_cell_wide = is_cell_wide;
    segment.sources = static_cast<std::uint32_t>(sources_.size());
    if (is_cell_wide || sources_.size() > 1) {
      segment.counter = (is_cell_wide ? plan_.cell_counters : plan_.rank_counters)++;
    }
    return newest_successor_[last] = added;
  }

  /// Marks segments from `lowest` on that are done before these run. It may miss some, which
  /// costs time and nothing else.
  void mark_earlier_than(std::span<const std::uint32_t> segments, std::uint32_t lowest) {
    queue_.assign(segments.begin(), segments.end());
    const std::size_t most_visits = queue_.size() + 64;
    ++search_;
    for (std::size_t next = 0; next < std::min(queue_.size(), most_visits); ++next) {
      for (const std::uint32_t earlier : earlier_[queue_[next]]) {
        if (earlier >= lowest && std::exchange(visited_[earlier], search_) != search_) {
          queue_.push_back(earlier);
        }
      }
    }
  }

  void drop_implied_sources() {
    if (sources_.size() > 1) {
      std::ranges::sort(sources_);
      sources_.erase(std::unique(sources_.begin(), sources_.end()), sources_.end());
      mark_earlier_than(sources_, sources_.front());
      std::erase_if(sources_, [&](std::uint32_t source) { return visited_[source] == search_; });
    }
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
        mark_earlier_than({&step.segment, 1}, last.segment);
        if (visited_[last.segment] != search_) {
          return false;
        }
      }
    }
    return true;
  }

  SweepPlan& plan_;
  // By segment.
  Lists<std::uint32_t> earlier_;
  std::vector<std::uint32_t> newest_successor_;
  std::vector<std::uint32_t> visited_;  ///< By the last search that came there.

  std::uint32_t search_ = 0;
  std::vector<std::uint32_t> sources_;  ///< Of the present step.
  std::vector<std::uint32_t> queue_;
};

}  // namespace

void cut_into_segments(SweepPlan& plan) { SegmentCutter(plan).cut(); }

}  // namespace rankcast::engine
