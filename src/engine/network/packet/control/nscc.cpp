// NSCC, the sender's congestion control of Ultra Ethernet: marks and delay together set a window.

#include "engine/network/packet/control/controls.h"

namespace rankcast::packet {
namespace {

struct NsccSettings {
  double target_delay;    ///< In the network's longest round trips.
  double largest_window;  ///< In what the path holds.
};

class Nscc final : public CongestionControl {
 public:
  Nscc(const NsccSettings& settings, const PathFacts& path)
      : CongestionControl(path),
        packet_(real(path.payload)),
        largest_(std::max(packet_, settings.largest_window * real(path.window))),
        scale_(real(path.line_rate) * to_seconds(path.longest_round_trip) / reference_window),
        target_(scaled(path.longest_round_trip, settings.target_delay)),
        round_trip_(path.round_trip),
        bytes_(largest_) {
    publish();
  }

  void on_ack(const Feedback& ack) override {
    delivered_ += real(ack.bytes);
    since_growth_ += real(ack.bytes);
    to_ignore_ -= ack.bytes;
    round_trip_ = std::min(round_trip_, ack.round_trip);
    const Time delay = ack.round_trip - round_trip_;
    average_delay_ += delay_gain * (real(delay) - average_delay_);
    if (!(ack.marked && to_ignore_ > Bytes()) && !adapts_quickly(ack, delay > 4 * target_)) {
      if (!ack.marked) {
        earn_credit(real(ack.bytes), delay);
      } else if (delay >= target_) {
        cut(ack.now);
      }
      spend_credit(ack.now);
    }
    publish();
  }

  void on_loss(const Feedback& loss) override {
    to_ignore_ -= loss.bytes;
    saw_loss_ = true;
    if (to_ignore_ <= Bytes() && !adapts_quickly(loss, false)) {
      bytes_ -= real(loss.bytes);
    }
    publish();
  }

 private:
  // The gains were chosen for 100 Gb/s and 12 us, and are scaled from there.
  static constexpr double reference_window = 150'000;
  static constexpr Time reference_round_trip = microseconds(12);
  static constexpr double delay_gain = 0.0125;

  /// In heavy congestion, the window drops at once to what the last period delivered.
  bool adapts_quickly(const Feedback& news, bool is_very_late) {
    if (news.now <= period_end_) {
      return false;
    }
    const bool adapts =
        period_end_ > Time() && (saw_loss_ || is_very_late) && delivered_ < largest_ / 8;
    if (adapts) {
      bytes_ = delivered_;
      to_ignore_ = news.in_flight;
    }
    saw_loss_ = false;
    delivered_ = 0;
    period_end_ = news.now + round_trip_ + target_;
    return adapts;
  }

  void earn_credit(double acknowledged, Time delay) {
    if (delay >= target_) {
      credit_ += 5 * packet_ * scale_ * acknowledged;
      return;
    }
    without_delay_ = delay < microseconds(1) ? without_delay_ + acknowledged : 0;
    if (without_delay_ > bytes_) {
      bytes_ += scale_ * acknowledged / 4;
    } else {
      credit_ +=
          4 * packet_ * scale_ * acknowledged * real(target_ - delay) / real(reference_round_trip);
    }
  }

  void cut(Time now) {
    without_delay_ = 0;
    if (average_delay_ > real(target_) && now - cut_at_ > round_trip_) {
      bytes_ *= std::max(0.5, 1 - 0.8 * (average_delay_ - real(target_)) / average_delay_);
      cut_at_ = now;
    }
  }

  void spend_credit(Time now) {
    const bool is_late = now - grown_at_ >= round_trip_;
    if (!is_late && since_growth_ <= 8 * packet_) {
      return;
    }
    bytes_ += credit_ / std::max(bytes_, packet_);
    credit_ = since_growth_ = 0;
    if (is_late) {
      bytes_ += 0.15 * packet_ * scale_;
      grown_at_ = now;
    }
  }

  void publish() {
    bytes_ = std::clamp(bytes_, packet_, largest_);
    window = Bytes(static_cast<std::int64_t>(bytes_));
  }

  double packet_;
  double largest_;
  double scale_;
  Time target_;
  Time round_trip_;  ///< The lowest so far.
  double bytes_;     ///< The window, with its fraction.
  double credit_ = 0;
  double average_delay_ = 0;
  double since_growth_ = 0;
  double without_delay_ = 0;
  double delivered_ = 0;
  Bytes to_ignore_;  ///< Marks on what was in flight before a quick adaptation are old news.
  Time period_end_;
  Time grown_at_;
  Time cut_at_;
  bool saw_loss_ = false;
};

}  // namespace

ControlRecipe nscc_recipe(ControlSettings& settings) {
  const NsccSettings read{.target_delay = settings.number("target_delay", 0.75, 0.01, 100),
                          .largest_window = settings.number("largest_window", 1.5, 0.01, 100)};
  return {.make = [read](const PathFacts& path) { return std::make_unique<Nscc>(read, path); },
          .signal = ControlSignal::round_trip};
}

}  // namespace rankcast::packet
