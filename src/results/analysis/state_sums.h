#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/contract/swept_run.h"

namespace rankcast {

/// What a node makes its rank do until it starts, and from then on. Zero is nothing.
struct NodeStates {
  std::uint32_t reached = 0;
  std::uint32_t started = 0;
};

/// How long each rank of a cell was in each state.
///
/// The rows on the line never overlap, so they are simply added up, for all ranks at once. The few
/// rows beside it then move the time that they cover to the states that they lead to.
///
/// `Open` counts the states of a rank's open nodes: `change(state, count)` returns the state that
/// they make together, and `join(a, b)` that of two. `states_of` takes a row.
template <typename Open, typename StatesOf>
class StateSums {
 public:
  StateSums(const CellTimes& times, std::size_t states, Open open, StatesOf states_of)
      : times_(times),
        width_(times.width),
        open_(std::move(open)),
        states_of_(std::move(states_of)),
        spent_(states * width_),
        changes_(4 * times.program.beside_line.size()) {}

  /// By state x width + place.
  std::vector<Time> sum() && {
    for (const std::uint32_t row : times_.program.line) {
      const auto [reached, started] = states_of_(row);
      add_row(reached, &times_.reached[row * width_], &times_.start[row * width_]);
      add_row(started, &times_.start[row * width_], &times_.end[row * width_]);
    }
    for (std::size_t place = 0; place < width_; ++place) {
      add_rows_beside_line(place);
      spent_[place] = times_.finish[place];
      for (std::size_t at = width_ + place; at < spent_.size(); at += width_) {
        spent_[place] -= spent_[at];
      }
    }
    return std::move(spent_);
  }

 private:
  /// A node enters a state (+1) or leaves it (-1).
  struct Change {
    Time time;
    std::uint32_t state = 0;
    std::int32_t count = 0;
  };

  void add_row(std::uint32_t state, const Time* __restrict from, const Time* __restrict until) {
    Time* __restrict const spent = &spent_[state * width_];
    const std::size_t width = state == 0 ? 0 : width_;
    for (std::size_t place = 0; place < width; ++place) {
      spent[place] += until[place] - from[place];
    }
  }

  std::span<const Change> list_changes(std::size_t place) {
    std::size_t count = 0;
    const auto add = [&](std::uint32_t state, Time from, Time until) {
      if (state != 0 && from < until) {
        changes_[count++] = {from, state, 1};
        changes_[count++] = {until, state, -1};
      }
    };
    for (const std::uint32_t row : times_.program.beside_line) {
      const auto [reached, started] = states_of_(row);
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
    std::uint32_t open = 0;
    Time since;
    for (const Change& change : list_changes(place)) {
      if (open != 0 && since < change.time) {
        cover(place, open, since, change.time);
      }
      since = change.time;
      open = open_.change(change.state, change.count);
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

  void cover(std::size_t place, std::uint32_t open, Time from, Time until) {
    Time& alone = spent_[open * width_ + place];
    alone += until - from;
    const auto join = [&](std::uint32_t state, Time start, Time end) {
      const Time shared = std::max(std::min(end, until) - std::max(start, from), Time());
      alone -= shared;
      spent_[state * width_ + place] -= shared;
      spent_[Open::join(state, open) * width_ + place] += shared;
    };
    skip_line_until(place, from);
    for (const std::uint32_t row : line_ahead_) {
      const std::size_t at = row * width_ + place;
      if (times_.reached[at] >= until) {
        break;
      }
      const auto [reached, started] = states_of_(row);
      join(reached, times_.reached[at], times_.start[at]);
      join(started, times_.start[at], times_.end[at]);
    }
  }

  const CellTimes& times_;
  std::size_t width_;
  Open open_;
  StatesOf states_of_;
  std::vector<Time> spent_;  ///< State zero is filled in last.
  std::vector<Change> changes_;
  std::span<const std::uint32_t> line_ahead_;
};

}  // namespace rankcast
