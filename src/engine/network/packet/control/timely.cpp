// TIMELY (Mittal et al., SIGCOMM 2015): once a round, the slope of the round trip sets the rate.

#include "engine/network/packet/control/controls.h"

namespace rankcast::packet {
namespace {

struct TimelySettings {
  double gain;
  double decrease;
  Time low;
  Time high;
  Time slope_unit;
  Rate increase;
  Rate hyper_increase;
  Rate least;
};

class Timely final : public CongestionControl {
 public:
  Timely(const TimelySettings& settings, const PathFacts& path)
      : CongestionControl(path), settings_(settings), line_rate_(path.line_rate) {}

  void on_ack(const Feedback& ack) override {
    if (!round_.ends_with(ack)) {
      return;
    }
    if (round_.has_begun()) {
      slope_ += settings_.gain * (real(ack.round_trip - previous_) - slope_);
      rate = bounded_rate(next_rate(ack.round_trip), settings_.least, line_rate_);
    }
    round_.begin(ack);
    previous_ = ack.round_trip;
  }

 private:
  double next_rate(Time round_trip) {
    constexpr std::int64_t increases_before_hyper = 5;
    if (round_trip < settings_.low || (round_trip <= settings_.high && slope_ <= 0)) {
      const bool is_hyper = increases_++ >= increases_before_hyper;
      return real(rate) + real(is_hyper ? settings_.hyper_increase : settings_.increase);
    }
    increases_ = 0;
    const double excess = round_trip > settings_.high ? 1 - real(settings_.high) / real(round_trip)
                                                      : slope_ / real(settings_.slope_unit);
    return real(rate) * (1 - settings_.decrease * excess);
  }

  TimelySettings settings_;
  Rate line_rate_;
  RoundMarker round_;
  Time previous_;
  double slope_ = 0;  ///< In picoseconds a round.
  std::int64_t increases_ = 0;
};

}  // namespace

ControlRecipe timely_recipe(ControlSettings& settings) {
  const TimelySettings read{
      .gain = settings.number("gain", 0.875, 0, 1),
      .decrease = settings.number("decrease", 0.8, 0, 1),
      .low = settings.time("low_round_trip", microseconds(50)),
      .high = settings.time("high_round_trip", microseconds(500)),
      .slope_unit = settings.time("min_round_trip", microseconds(20)),
      .increase = settings.rate("increase", megabits_per_second(500)),
      .hyper_increase = settings.rate("hyper_increase", megabits_per_second(2500)),
      .least = settings.least_rate()};
  return {.make = [read](const PathFacts& path) { return std::make_unique<Timely>(read, path); },
          .signal = ControlSignal::round_trip,
          .extra_header = Bytes(8)};
}

}  // namespace rankcast::packet
