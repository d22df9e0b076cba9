#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/units.h"

namespace rankcast::packet {

/// The busy connections of a NIC, each in a seat, which it serves in turn. A seat is *ready* if
/// its connection may send, and *due* once its pacing time has come.
class Roster {
 public:
  [[nodiscard]] bool empty() const { return taken_ == 0; }
  [[nodiscard]] std::uint32_t pair_in(std::uint32_t seat) const { return seats_[seat].pair; }
  [[nodiscard]] Time pace_of(std::uint32_t seat) const { return seats_[seat].pace_at; }

  /// The new seat comes last, and is neither ready nor due until it is set so.
  std::uint32_t join(std::uint32_t pair) {
    seats_.push_back({Time(), pair});
    words_.resize((seats_.size() + 63) / 64);
    ++taken_;
    return static_cast<std::uint32_t>(seats_.size() - 1);
  }

  /// `moved(pair, seat)` hears of those that get a new seat.
  template <typename Moved>
  void leave(std::uint32_t seat, const Moved& moved) {
    set_ready(seat, false);
    words_[seat / 64].due &= ~bit(seat);
    seats_[seat] = {};
    if (--taken_ == 0) {
      seats_.clear();
      waiting_.clear();
      turn_ = 0;
    } else if (seats_.size() > 2 * std::size_t{taken_} + 16) {
      close_gaps(moved);
    }
  }

  void set_ready(std::uint32_t seat, bool is_ready) {
    std::uint64_t& ready = words_[seat / 64].ready;
    ready = (ready & ~bit(seat)) | (is_ready ? bit(seat) : 0);
  }

  /// No call of pick() may follow with a time before `next_look`.
  void set_pace(std::uint32_t seat, Time time, Time next_look) {
    seats_[seat].pace_at = time;
    if (time <= next_look) {
      words_[seat / 64].due |= bit(seat);
    } else {
      words_[seat / 64].due &= ~bit(seat);
      push_waiting(time, seat);
    }
  }

  /// The first seat from the one whose turn it is that is ready and due.
  [[gnu::always_inline]] std::optional<std::uint32_t> pick(Time now) {
    while (!waiting_.empty() && waiting_.front().first <= now) {
      const auto [time, seat] = pop_waiting();
      words_[seat / 64].due |= seats_[seat].pace_at == time ? bit(seat) : 0;
    }
    const auto count = static_cast<std::uint32_t>((seats_.size() + 63) / 64);
    std::uint64_t allowed = ~std::uint64_t{0} << (turn_ % 64);
    for (std::uint32_t step = 0, word = turn_ / 64; count > 0 && step <= count; ++step, ++word) {
      word = word < count ? word : 0;
      if (const std::uint64_t found = words_[word].ready & words_[word].due & allowed; found != 0) {
        return word * 64 + static_cast<std::uint32_t>(std::countr_zero(found));
      }
      allowed = ~std::uint64_t{0};
    }
    return std::nullopt;
  }
  void pass_turn(std::uint32_t served) { turn_ = served + 1; }

  /// So many connections may not stay in the cache between their turns.
  [[nodiscard]] bool is_crowded() const { return taken_ > 4; }
  /// A guess at whose turn comes next.
  [[nodiscard]] std::uint32_t likely_pair_after(std::uint32_t seat) const {
    const SeatBits& word = words_[seat / 64];
    const std::uint64_t later = (word.ready & word.due) >> (seat % 64) >> 1;
    return pair_in(later == 0 ? seat
                              : seat + 1 + static_cast<std::uint32_t>(std::countr_zero(later)));
  }

  [[nodiscard]] std::size_t ready_count() const {
    std::size_t count = 0;
    for (const SeatBits& word : words_) {
      count += static_cast<std::size_t>(std::popcount(word.ready));
    }
    return count;
  }
  [[nodiscard]] bool has_due() const {
    return std::ranges::any_of(words_, [](const SeatBits& word) { return word.due != 0; });
  }
  /// When the next seat becomes due.
  Time next_due() {
    while (!waiting_.empty() && seats_[waiting_.front().second].pace_at != waiting_.front().first) {
      pop_waiting();
    }
    return waiting_.empty() ? Time::max() : waiting_.front().first;
  }

  template <typename Visit>
  void for_each_pair(const Visit& visit) const {
    for (const Seat& seat : seats_) {
      if (seat.pair != vacant) {
        visit(seat.pair);
      }
    }
  }

 private:
  static constexpr std::uint32_t vacant = 0xffff'ffff;

  struct Seat {
    Time pace_at = Time::max();
    std::uint32_t pair = vacant;
  };
  struct SeatBits {
    std::uint64_t ready = 0;
    std::uint64_t due = 0;
  };
  using Waiting = std::pair<Time, std::uint32_t>;

  static std::uint64_t bit(std::uint32_t seat) { return std::uint64_t{1} << (seat % 64); }

  [[gnu::noinline]] void push_waiting(Time time, std::uint32_t seat) {
    waiting_.emplace_back(time, seat);
    std::ranges::push_heap(waiting_, std::greater(), &Waiting::first);
  }

  [[gnu::noinline]] Waiting pop_waiting() {
    std::ranges::pop_heap(waiting_, std::greater(), &Waiting::first);
    const Waiting first = waiting_.back();
    waiting_.pop_back();
    return first;
  }

  template <typename Moved>
  void close_gaps(const Moved& moved) {
    Roster closed;
    for (std::uint32_t seat = 0; seat < seats_.size(); ++seat) {
      if (const auto [pace_at, pair] = seats_[seat]; pair != vacant) {
        const std::uint32_t taken = closed.join(pair);
        const SeatBits& word = words_[seat / 64];
        closed.set_ready(taken, (word.ready & bit(seat)) != 0);
        closed.set_pace(taken, pace_at, (word.due & bit(seat)) != 0 ? pace_at : Time(-1));
        closed.turn_ += seat < turn_ ? 1 : 0;
        moved(pair, taken);
      }
    }
    *this = std::move(closed);
  }

  std::vector<Seat> seats_;
  std::vector<SeatBits> words_;
  std::vector<Waiting> waiting_;  ///< A heap. An entry is stale if its seat has another time.
  std::uint32_t turn_ = 0;
  std::uint32_t taken_ = 0;
};

}  // namespace rankcast::packet
