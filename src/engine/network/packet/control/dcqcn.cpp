// DCQCN (Zhu et al., SIGCOMM 2015): marks cut the rate, and a timer restores it.

#include <cmath>

#include "engine/network/packet/control/controls.h"

namespace rankcast::packet {
namespace {

struct DcqcnSettings {
  double gain;
  Time alpha_interval;
  Time decrease_interval;
  Time increase_interval;
  double fast_recovery_steps;
  Rate increase;        ///< Zero stands for a thousandth of the line rate.
  Rate hyper_increase;  ///< Zero stands for a hundredth.
  bool clamps_target;
  Rate least;
};

class Dcqcn final : public CongestionControl {
 public:
  Dcqcn(const DcqcnSettings& settings, const PathFacts& path)
      : CongestionControl(path), settings_(settings), line_rate_(path.line_rate) {}

  void on_ack(const Feedback& ack) override {
    if (!ack.marked) {
      return;
    }
    if (alpha_at_ == Time::max()) {
      target_ = rate;
      alpha_at_ = ack.now + settings_.alpha_interval;
      check_at_ = ack.now + settings_.decrease_interval + nanoseconds(1);
    } else {
      update_alpha(ack.now - picoseconds(1));
      alpha_saw_mark_ = true;
    }
    if (!cut_is_due_ && check_at_ < ack.now) {
      const Time interval = settings_.decrease_interval;
      check_at_ += interval * divide_rounding_up((ack.now - check_at_).count(), interval.count());
    }
    cut_is_due_ = true;
    timer = std::min(check_at_, increase_at_);
  }

  void on_timer() override {
    if (cut_is_due_ && check_at_ < increase_at_) {
      cut();
    } else {
      recover();
    }
    timer = std::min(cut_is_due_ ? check_at_ : Time::max(), increase_at_);
  }

 private:
  /// Applies all the ticks up to `now` at once.
  void update_alpha(Time now) {
    if (now < alpha_at_) {
      return;
    }
    const std::int64_t ticks = (now - alpha_at_).count() / settings_.alpha_interval.count() + 1;
    alpha_at_ += settings_.alpha_interval * ticks;
    alpha_ = (1 - settings_.gain) * alpha_ + (alpha_saw_mark_ ? settings_.gain : 0);
    alpha_saw_mark_ = false;
    double factor = 1 - settings_.gain;
    for (std::int64_t left = ticks - 1; left > 0; left /= 2, factor *= factor) {
      alpha_ *= left % 2 == 1 ? factor : 1;
    }
  }

  void cut() {
    update_alpha(check_at_);
    if (stage_ > 0 || settings_.clamps_target) {
      target_ = rate;
    }
    rate = bounded_rate(real(rate) * (1 - alpha_ / 2), settings_.least, line_rate_);
    stage_ = 0;
    cut_is_due_ = false;
    increase_at_ = check_at_ + settings_.increase_interval;
    check_at_ += settings_.decrease_interval;
  }

  void recover() {
    const auto or_share = [&](Rate step, std::int64_t parts) {
      return step > Rate() ? step : line_rate_ / parts;
    };
    if (stage_ >= settings_.fast_recovery_steps) {
      const Rate step = stage_ > settings_.fast_recovery_steps
                            ? or_share(settings_.hyper_increase, 100)
                            : or_share(settings_.increase, 1000);
      target_ = std::min(target_ + std::min(step, line_rate_), line_rate_);
    }
    rate = (rate + target_ + Rate(1)) / 2;
    ++stage_;
    increase_at_ = rate < line_rate_ ? increase_at_ + settings_.increase_interval : Time::max();
  }

  const DcqcnSettings& settings_;
  Rate line_rate_;
  Rate target_;
  double alpha_ = 1;
  double stage_ = 0;
  Time alpha_at_ = Time::max();  ///< Until the first mark.
  Time check_at_;
  Time increase_at_ = Time::max();
  bool alpha_saw_mark_ = false;
  bool cut_is_due_ = false;
};

}  // namespace

ControlRecipe dcqcn_recipe(ControlSettings& settings) {
  const DcqcnSettings read{
      .gain = settings.number("gain", 1.0 / 256, 0, 1),
      .alpha_interval = settings.time("alpha_interval", microseconds(55)),
      .decrease_interval = settings.time("decrease_interval", microseconds(50)),
      .increase_interval = settings.time("increase_interval", microseconds(55)),
      .fast_recovery_steps = std::floor(settings.number("fast_recovery_steps", 5, 0, 1e6)),
      .increase = settings.rate("increase", Rate()),
      .hyper_increase = settings.rate("hyper_increase", Rate()),
      .clamps_target = settings.flag("clamp_target", false),
      .least = settings.least_rate()};
  return {.make = [read](const PathFacts& path) { return std::make_unique<Dcqcn>(read, path); },
          .hears_every_ack = false};
}

}  // namespace rankcast::packet
