// HPCC (Li et al., SIGCOMM 2019): switches report their load, and the sender aims just below full.
// With PINT (Ben Basat et al., SIGCOMM 2020) a packet carries only a rough code of the highest.

#include <cmath>

#include "base/random.h"
#include "engine/network/packet/control/controls.h"

namespace rankcast::packet {
namespace {

struct HpccSettings {
  double target_load;
  double additive_steps;
  Rate increase;
  Rate least;
  bool reacts_within_round;
};

HpccSettings read_hpcc_settings(ControlSettings& settings) {
  return {.target_load = settings.number("target_load", 0.95, 0.01, 2),
          .additive_steps = settings.number("additive_steps", 5, 0, 1e6),
          .increase = settings.rate("increase", megabits_per_second(50)),
          .least = settings.least_rate(),
          .reacts_within_round = settings.flag("fast_react", true)};
}

/// The rate that a round began with. Every reaction within the round starts from it.
class HpccReference {
 public:
  explicit HpccReference(Rate rate) : rate_(rate) {}

  Rate react(double load, bool ends_round, const HpccSettings& settings, Rate line_rate) {
    const double excess = load / settings.target_load;
    const bool multiplies = excess >= 1 || stage_ >= settings.additive_steps;
    const Rate next =
        bounded_rate(real(rate_) / (multiplies ? excess : 1) + real(settings.increase),
                     settings.least, line_rate);
    if (ends_round) {
      rate_ = next;
      stage_ = multiplies ? 0 : stage_ + 1;
    }
    return next;
  }

 private:
  Rate rate_;
  double stage_ = 0;
};

struct HopOptions {
  bool rate_per_hop;
  bool skips_empty_queues;
  std::int64_t coarseness;  ///< Of the counters in a packet.
};

class Hpcc final : public CongestionControl {
 public:
  Hpcc(const HpccSettings& settings, const HopOptions& options, const PathFacts& path)
      : CongestionControl(path), settings_(settings), options_(options), path_(path) {}

  void on_ack(const Feedback& ack) override {
    const bool ends_round = round_.ends_with(ack);
    if (!round_.has_begun() || hops_.size() != ack.hops.size()) {
      hops_.clear();
      for (const HopSample& sample : ack.hops) {
        hops_.push_back({coarse(sample), 1, HpccReference(rate), rate});
      }
      round_.begin(ack);
    } else if (ends_round) {
      react(ack.hops, true);
      round_.begin(ack);
    } else if (settings_.reacts_within_round) {
      react(ack.hops, false);
    }
  }

 private:
  struct HopState {
    HopSample previous;
    double load;
    HpccReference reference;
    Rate rate;
  };

  [[nodiscard]] HopSample coarse(HopSample sample) const {
    const auto round_down = [](Bytes bytes, std::int64_t unit) { return bytes / unit * unit; };
    sample.sent = round_down(sample.sent, 128 * options_.coarseness);
    sample.queue = round_down(sample.queue, 80 * options_.coarseness);
    return sample;
  }

  [[nodiscard]] double load_between(const HopSample& before, const HopSample& after) const {
    const double sending = real(after.sent - before.sent) / to_seconds(after.time - before.time);
    const double queueing =
        real(std::min(before.queue, after.queue)) * real(path_.line_rate) / real(path_.window);
    return (sending + queueing) / real(after.rate);
  }

  void average_in(HopState& state, double load, Time interval, bool ends_round) const {
    const Time weight = std::min(interval, path_.round_trip);
    state.load += (load - state.load) * real(weight) / real(path_.round_trip);
    state.rate = state.reference.react(state.load, ends_round, settings_, path_.line_rate);
  }

  /// Without a rate for each hop, the first hop's state stands for the whole path.
  void react(std::span<const HopSample> samples, bool ends_round) {
    double highest = -1;
    Time its_interval;
    for (std::size_t hop = 0; hop < samples.size(); ++hop) {
      const HopSample sample = coarse(samples[hop]);
      HopState& state = hops_[hop];
      const Time interval = sample.time - state.previous.time;
      if (interval <= Time() ||
          (options_.skips_empty_queues && !ends_round && sample.queue == Bytes())) {
        continue;
      }
      const double load = std::max(0.0, load_between(state.previous, sample));
      state.previous = sample;
      if (options_.rate_per_hop) {
        average_in(state, load, interval, ends_round);
      }
      if (load > highest) {
        highest = load;
        its_interval = interval;
      }
    }
    if (highest >= 0 && options_.rate_per_hop) {
      rate = std::ranges::min(hops_, {}, &HopState::rate).rate;
    } else if (highest >= 0) {
      average_in(hops_.front(), highest, its_interval, ends_round);
      rate = hops_.front().rate;
    }
  }

  HpccSettings settings_;
  HopOptions options_;
  PathFacts path_;
  RoundMarker round_;
  std::vector<HopState> hops_;
};

struct PintOptions {
  double log_base;
  double share_of_acks;
};

class HpccPint final : public CongestionControl {
 public:
  HpccPint(const HpccSettings& settings, const PintOptions& options, const PathFacts& path)
      : CongestionControl(path),
        settings_(settings),
        options_(options),
        line_rate_(path.line_rate),
        reference_(path.line_rate),
        random_(path.seed) {}

  void on_ack(const Feedback& ack) override {
    if (!random_.chance(options_.share_of_acks)) {
      return;
    }
    const bool ends_round = round_.ends_with(ack);
    if (round_.has_begun() && (ends_round || settings_.reacts_within_round)) {
      rate = reference_.react(as_decoded(ack.load), ends_round, settings_, line_rate_);
    }
    if (ends_round) {
      round_.begin(ack);
    }
  }

 private:
  /// The code is a whole power of the base, rounded up or down at random so that it has no bias.
  double as_decoded(double load) {
    constexpr double steps_in_full_load = 512;
    const double value = std::max(1.0, std::ceil(load * steps_in_full_load));
    const double below =
        std::pow(options_.log_base, std::floor(std::log(value) / std::log(options_.log_base)));
    const double above = below * options_.log_base;
    return (random_.chance((value - below) / (above - below)) ? above : below) / steps_in_full_load;
  }

  HpccSettings settings_;
  PintOptions options_;
  Rate line_rate_;
  HpccReference reference_;
  RoundMarker round_;
  Random random_;
};

}  // namespace

ControlRecipe hpcc_recipe(ControlSettings& settings) {
  const HpccSettings read = read_hpcc_settings(settings);
  const HopOptions options{
      .rate_per_hop = settings.flag("rate_per_hop", false),
      .skips_empty_queues = settings.flag("skip_empty_queues", false),
      .coarseness = static_cast<std::int64_t>(settings.number("counter_scale", 1, 1, 1e6))};
  return {
      .make = [=](const PathFacts& path) { return std::make_unique<Hpcc>(read, options, path); },
      .signal = ControlSignal::hop_samples,
      .extra_header = Bytes(42),
      .wants_window = true,
      .moves_pending_packet = true};
}

ControlRecipe hpcc_pint_recipe(ControlSettings& settings) {
  const HpccSettings read = read_hpcc_settings(settings);
  const PintOptions options{.log_base = settings.number("log_base", 1.05, 1.0001, 16),
                            .share_of_acks = settings.number("share_of_acks", 1, 0, 1)};
  return {
      .make =
          [=](const PathFacts& path) { return std::make_unique<HpccPint>(read, options, path); },
      .signal = ControlSignal::path_load,
      .extra_header = Bytes(2),
      .wants_window = true,
      .moves_pending_packet = true};
}

}  // namespace rankcast::packet
