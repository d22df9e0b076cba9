// A ring is a cycle of maxima, each of the form
//
//   t(i, k) = max(t(i, k - 1) + wait(i), t(i - 1, k - delay) + hop(i))
//
// in pass k. So t(i, k) is the longest path that ends there. Such a path makes some hops, and
// spends its other passes waiting at the slowest place that it visits. For one length of wait, the
// best start is a maximum over a window that slides round the ring.

#include "engine/fast/ahead/ring_form.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <set>
#include <utility>

namespace rankcast::engine {
namespace {

constexpr std::int64_t longest_delay = 16;

/// A term is the maximum `maximum`, `delay` passes earlier, plus `lag`.
struct Origin {
  std::uint32_t maximum = 0;
  std::int64_t delay = 0;
  Time lag;
};

struct RingPlace {
  std::uint32_t maximum = 0;
  Recurrence::Term own;
  Recurrence::Term incoming;
  Time wait;
  Origin hop;
};

using RingPlaces = std::vector<RingPlace>;  ///< Each follows the one before.

class RingSolver {
 public:
  RingSolver(const Recurrence& recurrence, std::vector<Time>& state, std::int64_t passes)
      : recurrence_(recurrence), state_(state), passes_(passes) {}

  bool solve() {
    std::vector<RingPlaces> rings;
    if (!recurrence_.orders.empty() || !find_depth() || !find_rings(rings)) {
      return false;
    }
    last_passes_.assign(recurrence_.maxima.size() * depth_, Time());
    for (const RingPlaces& ring : rings) {
      solve_ring(ring);
    }
    for (std::uint32_t index = 0; index < state_.size(); ++index) {
      const std::optional<Origin> origin = origin_of({index});
      state_[index] = origin ? last_pass(origin->maximum, origin->delay - 1) + origin->lag
                             : state_[index] + recurrence_.next_state[index].lag * passes_;
    }
    return true;
  }

 private:
  [[nodiscard]] std::optional<Origin> origin_of(Recurrence::Term term) const {
    Time lag = term.lag;
    for (std::int64_t delay = 0; delay <= longest_delay; ++delay) {
      if (term.source >= state_.size()) {
        return Origin{static_cast<std::uint32_t>(term.source - state_.size()), delay, lag};
      }
      term = recurrence_.next_state[term.source];
      lag += term.lag;
    }
    return std::nullopt;
  }

  /// Its value in the pass `pass`, from 1 up to its delay.
  [[nodiscard]] Time early_value(Recurrence::Term term, std::int64_t pass) const {
    Time lag = term.lag;
    for (; pass > 1; --pass) {
      term = recurrence_.next_state[term.source];
      lag += term.lag;
    }
    return state_[term.source] + lag;
  }

  /// Each time of the state must come from a maximum, or only from itself.
  bool find_depth() {
    for (std::uint32_t index = 0; index < state_.size(); ++index) {
      if (const std::optional<Origin> origin = origin_of({index})) {
        depth_ = std::max(depth_, origin->delay);
      } else if (recurrence_.next_state[index].source != index) {
        return false;
      }
    }
    return depth_ > 0 && passes_ > 4 * depth_;
  }

  [[nodiscard]] std::optional<RingPlace> place_of(std::uint32_t maximum) const {
    const auto [first, second] = recurrence_.maxima[maximum];
    for (const auto& [own, incoming] : {std::pair(first, second), std::pair(second, first)}) {
      const std::optional<Origin> wait = origin_of(own);
      const std::optional<Origin> hop = origin_of(incoming);
      if (wait && wait->maximum == maximum && wait->delay == 1 && hop && hop->delay > 0) {
        return RingPlace{maximum, own, incoming, wait->lag, *hop};
      }
    }
    return std::nullopt;
  }

  bool find_rings(std::vector<RingPlaces>& rings) const {
    std::vector<bool> placed(recurrence_.maxima.size());
    for (std::uint32_t first = 0; first < placed.size(); ++first) {
      if (placed[first]) {
        continue;
      }
      RingPlaces& ring = rings.emplace_back();
      std::uint32_t next = first;
      for (; !placed[next]; next = ring.back().hop.maximum) {
        const std::optional<RingPlace> place = place_of(next);
        if (!place || (!ring.empty() && place->hop.delay != ring.front().hop.delay)) {
          return false;
        }
        placed[next] = true;
        ring.push_back(*place);
      }
      // A short ring, or one with many waits, is as quickly run pass by pass.
      if (next != first || std::ssize(ring) < 4 * depth_ * std::ssize(waits_in(ring))) {
        return false;
      }
      std::ranges::reverse(ring);
    }
    return true;
  }

  static std::set<Time> waits_in(const RingPlaces& ring) {
    std::set<Time> waits;
    for (const RingPlace& place : ring) {
      waits.insert(place.wait);
    }
    return waits;
  }

  Time& last_pass(std::uint32_t maximum, std::int64_t before_end) {
    return last_passes_[maximum * depth_ + before_end];
  }

  /// The passes up to the delay read the state, and so are where paths start.
  void solve_ring(const RingPlaces& ring) {
    const std::set<Time> waits = waits_in(ring);
    std::vector<Time> starts(ring.size());
    for (std::int64_t pass = 1; pass <= ring.front().hop.delay; ++pass) {
      for (std::size_t i = 0; i < ring.size(); ++i) {
        starts[i] = std::max(pass == 1 ? early_value(ring[i].own, 1) : starts[i] + ring[i].wait,
                             early_value(ring[i].incoming, pass));
      }
      for (std::int64_t before_end = 0; before_end < depth_; ++before_end) {
        for (const Time wait : waits) {
          extend_paths(ring, starts, passes_ - before_end - pass, wait, before_end);
        }
      }
    }
  }

  /// Takes the paths of `length` passes that visit a place whose wait is at least `wait`.
  void extend_paths(const RingPlaces& ring, const std::vector<Time>& starts, std::int64_t length,
                    Time wait, std::int64_t before_end) {
    const std::int64_t size = std::ssize(ring);
    const std::int64_t delay = ring.front().hop.delay;
    const std::int64_t most_hops = length / delay;
    // Steps go round the ring, with the last `size` at its places. `gain` is what the hops so far
    // have gained over waiting, and a start is worth its time less the gain up to it.
    using Start = std::pair<std::int64_t, Int128>;  // Its step and its worth.
    std::deque<Start> best;                         // In falling worth.
    std::vector<Start> unreached;                   // Since the last slow place.
    Int128 gain = 0;
    for (std::int64_t step = -most_hops, i = (size - most_hops % size) % size; step < size;
         ++step, i = i + 1 == size ? 0 : i + 1) {
      gain += ring[i].hop.lag.count() - Int128{wait.count()} * delay;
      unreached.emplace_back(step, starts[i].count() - gain);
      if (ring[i].wait >= wait) {
        for (const Start& start : unreached) {
          while (!best.empty() && best.back().second <= start.second) {
            best.pop_back();
          }
          best.push_back(start);
        }
        unreached.clear();
      }
      while (!best.empty() && best.front().first < step - most_hops) {
        best.pop_front();
      }
      if (step >= 0 && !best.empty()) {
        const Int128 end = best.front().second + gain + Int128{wait.count()} * length;
        Time& time = last_pass(ring[i].maximum, before_end);
        time = std::max(time, Time(static_cast<std::int64_t>(end)));
      }
    }
  }

  const Recurrence& recurrence_;
  std::vector<Time>& state_;
  std::int64_t passes_;
  std::int64_t depth_ = 0;         ///< The passes of which the state holds a maximum.
  std::vector<Time> last_passes_;  ///< By maximum, and by passes before the last.
};

}  // namespace

std::int64_t advance_rings(const Recurrence& recurrence, std::vector<Time>& state,
                           std::int64_t passes) {
  return RingSolver(recurrence, state, passes).solve() ? passes : 0;
}

}  // namespace rankcast::engine
