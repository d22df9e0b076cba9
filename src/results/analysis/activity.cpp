#include "results/analysis/activity.h"

#include <algorithm>
#include <array>
#include <span>

namespace rankcast {
namespace {

/// The rows on the line never overlap, so they are simply added up, for all ranks at once. The few
/// rows beside it then move the time that they cover to larger sets.
class ActivitySums {
 public:
  explicit ActivitySums(const CellTimes& times)
      : times_(times),
        width_(times.width),
        spent_(activity_sets * width_),
        changes_(4 * times.program.beside_line.size()) {}

  std::vector<Time> sum() && {
    for (const std::uint32_t row : times_.program.line) {
      const auto [reached, started] = activities_of_row(row);
      add_row(reached, &times_.reached[row * width_], &times_.start[row * width_]);
      add_row(started, &times_.start[row * width_], &times_.end[row * width_]);
    }
    for (std::size_t place = 0; place < width_; ++place) {
      add_rows_beside_line(place);
      spent_[place] = times_.finish[place];
      for (std::size_t set = 1; set < activity_sets; ++set) {
        spent_[place] -= spent_[set * width_ + place];
      }
    }
    return std::move(spent_);
  }

 private:
  /// An activity begins (+1) or ends (-1).
  struct Change {
    Time time;
    std::int32_t activities = 0;
    std::int32_t count = 0;
  };

  [[nodiscard]] NodeActivities activities_of_row(std::uint32_t row) const {
    return activities_of(times_.program.rows[row].kind, times_.program.rows[row].on_cpu);
  }

  void add_row(Activities set, const Time* __restrict from, const Time* __restrict until) {
    Time* __restrict const spent = &spent_[set * width_];
    const std::size_t width = set == 0 ? 0 : width_;
    for (std::size_t place = 0; place < width; ++place) {
      spent[place] += until[place] - from[place];
    }
  }

  std::span<const Change> list_changes(std::size_t place) {
    std::size_t count = 0;
    const auto add = [&](Activities set, Time from, Time until) {
      if (set != 0 && from < until) {
        changes_[count++] = {from, set, 1};
        changes_[count++] = {until, set, -1};
      }
    };
    for (const std::uint32_t row : times_.program.beside_line) {
      const auto [reached, started] = activities_of_row(row);
      const std::size_t at = row * width_ + place;
      add(reached, times_.reached[at], times_.start[at]);
      add(started, times_.start[at], times_.end[at]);
    }
    const std::span<Change> changes = std::span(changes_).first(count);
    if (!std::ranges::is_sorted(changes, {}, &Change::time)) {
      std::ranges::sort(changes, {}, &Change::time);
    }
    return changes;
  }

  void add_rows_beside_line(std::size_t place) {
    line_ahead_ = times_.program.line;
    std::array<std::int32_t, activity_kinds> counts{};
    Activities open = 0;
    Time since;
    for (const Change& change : list_changes(place)) {
      if (open != 0 && since < change.time) {
        cover(place, open, since, change.time);
      }
      since = change.time;
      open = 0;
      for (std::size_t kind = 0; kind < activity_kinds; ++kind) {
        counts[kind] += (change.activities >> kind & 1) * change.count;
        open |= counts[kind] > 0 ? 1U << kind : 0;
      }
    }
  }

  /// Drops the rows of the line that end by this time. Doubling steps find near rows quickly.
  void skip_line_until(std::size_t place, Time time) {
    const auto has_ended = [&](std::uint32_t row) {
      return times_.end[row * width_ + place] <= time;
    };
    std::size_t step = 1;
    for (; step <= line_ahead_.size() && has_ended(line_ahead_[step - 1]); step *= 2) {
      line_ahead_ = line_ahead_.subspan(step);
    }
    const auto near = line_ahead_.first(std::min(step - 1, line_ahead_.size()));
    line_ahead_ = line_ahead_.subspan(std::ranges::partition_point(near, has_ended) - near.begin());
  }

  void cover(std::size_t place, Activities open, Time from, Time until) {
    Time& alone = spent_[open * width_ + place];
    alone += until - from;
    const auto join = [&](Activities set, Time start, Time end) {
      const Time shared = std::max(std::min(end, until) - std::max(start, from), Time());
      alone -= shared;
      spent_[set * width_ + place] -= shared;
      spent_[(set | open) * width_ + place] += shared;
    };
    skip_line_until(place, from);
    for (const std::uint32_t row : line_ahead_) {
      const std::size_t at = row * width_ + place;
      if (times_.reached[at] >= until) {
        break;
      }
      const auto [reached, started] = activities_of_row(row);
      join(reached, times_.reached[at], times_.start[at]);
      join(started, times_.start[at], times_.end[at]);
    }
  }

  const CellTimes& times_;
  std::size_t width_;
  std::vector<Time> spent_;  ///< The empty set is filled in last.
  std::vector<Change> changes_;
  std::span<const std::uint32_t> line_ahead_;
};

}  // namespace

std::vector<Time> time_by_activities(const CellTimes& times) { return ActivitySums(times).sum(); }

}  // namespace rankcast
