// Skips steady states. The fabric keeps a clock of its own, which stands still during a skip, so
// its queues and packets stay as they are. Each message is then shortened by what it would have
// sent at its measured rate.

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "engine/network/packet/driver.h"

namespace rankcast::packet {
namespace {

/// By how much a connection's rate may differ between two periods, and which share of a port's
/// traffic may stay in its queue.
constexpr double rate_tolerance = 0.05;
/// A skip lasts at most so many periods.
constexpr std::int64_t most_periods_skipped = 32;

class SteadySkipper final : public PacketDriver {
 public:
  SteadySkipper(PacketFabric& fabric, std::unique_ptr<PacketDriver> driver)
      : fabric_(fabric),
        state_(fabric.state),
        skipped_(state_.record.skipped),
        driver_(std::move(driver)),
        shortest_period_(microseconds(1) *
                         divide_rounding_up(8 * state_.longest.round_trip.count() + 1,
                                            microseconds(1).count())) {}

  void reach(Time now) override {
    if (is_skipping() && now >= skip_end_) {
      end_skip(now);
    }
    if (!is_skipping()) {
      pass_notices_on(now, [&] { driver_->reach(now - skipped_); });
    }
  }

  void post(std::uint32_t pair, const WorkRequest& request, Time now) override {
    if (is_skipping()) {
      end_skip(now);
    }
    busy_.insert(pair);
    measure_anew(now);
    pass_notices_on(now, [&] { driver_->post(pair, request, now - skipped_); });
  }

  Time close(Time now) override {
    if (is_skipping()) {
      return skip_end_;
    }
    Time skip;
    if (now >= next_look_) {
      pass_notices_on(now, [&] { skip = look(now); });
    }
    Time next;
    pass_notices_on(now, [&] { next = driver_->close(now - skipped_); });
    if (next == Time::max()) {
      next_look_ = Time::max();
      return next;
    }
    if (skip > Time() && looks_ > 0) {
      skip_start_ = now;
      return skip_end_ = now + skip;
    }
    return std::min(next + skipped_, next_look_);
  }

 private:
  struct Progress {
    std::uint32_t pair = 0;
    Bytes delivered;
    Bytes in_first_period;
    Bytes in_last_period;
    double per_picosecond = 0;
  };

  [[nodiscard]] bool is_skipping() const { return skip_end_ != Time(); }

  template <typename Step>
  void pass_notices_on(Time now, const Step& step) {
    const std::size_t known = state_.notices.size();
    step();
    for (MessageNotice& notice : std::span(state_.notices).subspan(known)) {
      notice.time += skipped_;
      measure_anew(now);
    }
  }

  void measure_anew(Time now) {
    looks_ = 0;
    period_ = shortest_period_;
    next_look_ = now + period_;
  }

  /// Ends a period. Returns how long a skip may last.
  Time look(Time now) {
    if (looks_++ == 0) {
      std::erase_if(busy_,
                    [&](std::uint32_t id) { return state_.pairs[id].seat == QueuePair::no_seat; });
      progress_.clear();
      for (const std::uint32_t id : busy_) {
        progress_.push_back({.pair = id});
      }
    }
    const bool rates_hold = measure_rates(now);
    const bool ports_hold = measure_ports(now);
    skipped_before_ = looks_ <= 2 ? skipped_ : skipped_before_;
    const Time skip = looks_ > 2 && rates_hold && ports_hold ? longest_skip(now) : Time();
    if (skip == Time() && looks_ >= 4) {
      // Rates that swing may be steady over a longer time.
      period_ = period_ * 2;
      looks_ = 1;
    }
    next_look_ = now + period_;
    return skip;
  }

  /// What is sent may go into a queue, and a skip at that rate would overfill a link.
  static Bytes delivered(const QueuePair& pair) {
    if (pair.clear_until > Time()) {
      return pair.sent;
    }
    return pair.spray ? pair.acknowledged : pair.expected;
  }

  bool measure_rates(Time now) {
    bool hold = !progress_.empty();
    for (Progress& progress : progress_) {
      const QueuePair& pair = state_.pairs[progress.pair];
      driver_->catch_up(pair.source, now - skipped_);
      const Bytes total = delivered(pair);
      const Bytes latest = total - std::exchange(progress.delivered, total);
      const Bytes earlier = std::exchange(progress.in_last_period, latest);
      progress.in_first_period = looks_ == 2 ? latest : progress.in_first_period;
      progress.per_picosecond = real(latest + earlier) / real(2 * period_);
      hold = hold && latest >= 32 * state_.rules.given.payload &&
             std::abs(real(latest - earlier)) <=
                 rate_tolerance * real(latest) + real(state_.rules.given.payload);
    }
    return hold;
  }

  /// Rates also hold while a queue fills or drains, and between the steps of a slow recovery.
  bool measure_ports(Time now) {
    queues_.resize(state_.ports.size());
    std::uint64_t marks = 0;
    bool hold = true;
    for (PortId id = 0; id < state_.ports.size(); ++id) {
      const Port& port = state_.ports[id];
      const double growth = real(port.queued - std::exchange(queues_[id], port.queued));
      hold =
          hold && std::abs(growth) <= rate_tolerance * real(port.speed->rate) * to_seconds(period_);
      marks += state_.record.ports[id].marks;
    }
    const bool is_held_back = std::exchange(marks_, marks) < marks;
    return hold && std::ranges::all_of(progress_, [&](const Progress& progress) {
             const Time timer = state_.pairs[progress.pair].control_timer;
             return timer == Time::max() || (is_held_back && timer < now - skipped_ + period_);
           });
  }

  /// It ends well before the first message does.
  [[nodiscard]] Time longest_skip(Time now) const {
    double longest =
        real(std::min(period_ * most_periods_skipped, state_.next_change_after(now - skipped_) -
                                                          (now - skipped_) - shortest_period_));
    for (const Progress& progress : progress_) {
      const QueuePair& pair = state_.pairs[progress.pair];
      const Bytes kept = PathSpan{shortest_period_, state_.graph[pair.source].rate}.window() / 2 +
                         2 * state_.rules.given.payload;
      const Bytes left =
          pair.sent == pair.posted ? Bytes() : pair.requests[pair.unsent].end - pair.sent;
      // A rate that creeps, as when senders converge to fair shares, stands still during skips.
      const double creep = (std::abs(real(progress.in_last_period - progress.in_first_period)) +
                            real(state_.rules.given.payload) / 2) /
                           real(progress.in_last_period) / real(period_ * (looks_ - 2));
      longest = std::min({longest, real(left - kept) / progress.per_picosecond,
                          rate_tolerance / creep - real(skipped_ - skipped_before_)});
    }
    return microseconds(static_cast<std::int64_t>(std::max(0.0, longest / real(microseconds(1)))));
  }

  void end_skip(Time now) {
    const Time length = now - skip_start_;
    skip_end_ = Time();
    skipped_ += length;
    next_look_ += length;
    const Bytes payload = state_.rules.given.payload;
    for (const Progress& progress : progress_) {
      driver_->catch_up(state_.pairs[progress.pair].source, now - skipped_);
      const double packets = progress.per_picosecond * real(length) / real(payload);
      fabric_.nics.shorten_message(progress.pair, payload * std::llround(packets));
    }
  }

  PacketFabric& fabric_;
  FabricState& state_;
  Time& skipped_;  ///< By how much the fabric's clock is behind.
  std::unique_ptr<PacketDriver> driver_;
  const Time shortest_period_;

  std::set<std::uint32_t> busy_;  ///< And some that no longer are.
  std::vector<Progress> progress_;
  std::vector<Bytes> queues_;
  std::uint64_t marks_ = 0;
  Time period_;
  int looks_ = 0;  ///< Since a message began or ended, or the period changed.
  Time next_look_ = Time::max();
  Time skipped_before_;  ///< When the first period ended.
  Time skip_start_;
  Time skip_end_;
};

}  // namespace

std::unique_ptr<PacketDriver> skipping_steady_states(PacketFabric& fabric,
                                                     std::unique_ptr<PacketDriver> driver) {
  return std::make_unique<SteadySkipper>(fabric, std::move(driver));
}

}  // namespace rankcast::packet
