// DCTCP (Alizadeh et al., SIGCOMM 2010), applied to the rate: a cut follows the share of marks.

#include "engine/network/packet/control/controls.h"

namespace rankcast::packet {
namespace {

struct DctcpSettings {
  double gain;
  Rate increase;
  Rate least;
};

class Dctcp final : public CongestionControl {
 public:
  Dctcp(const DctcpSettings& settings, const PathFacts& path)
      : CongestionControl(path), settings_(settings), path_(path) {}

  void on_ack(const Feedback& ack) override {
    marks_ += ack.marked ? 1 : 0;
    const bool ends_round = round_.ends_with(ack);
    if (ends_round) {
      if (round_.has_begun()) {
        alpha_ += settings_.gain * (std::min(1.0, marks_ / packets_in_round_) - alpha_);
        marks_ = 0;
      }
      round_.begin(ack);
      const std::int64_t whole_packets = ack.in_flight.count() / path_.payload.count();
      packets_in_round_ = static_cast<double>(1 + whole_packets);
    }
    holds_ = holds_ && !hold_.ends_with(ack);
    if (!holds_ && ack.marked) {
      set_rate(real(rate) * (1 - alpha_ / 2));
      holds_ = true;
      hold_.begin(ack);
    } else if (!holds_ && ends_round) {
      set_rate(real(rate) + real(settings_.increase));
    }
  }

 private:
  void set_rate(double wanted) { rate = bounded_rate(wanted, settings_.least, path_.line_rate); }

  DctcpSettings settings_;
  PathFacts path_;
  RoundMarker round_;
  RoundMarker hold_;  ///< Marks on what was sent before a cut do not cut again.
  bool holds_ = false;
  double alpha_ = 1;
  double marks_ = 0;
  double packets_in_round_ = 1;
};

}  // namespace

ControlRecipe dctcp_recipe(ControlSettings& settings) {
  const DctcpSettings read{.gain = settings.number("gain", 1.0 / 16, 0, 1),
                           .increase = settings.rate("increase", megabits_per_second(1000)),
                           .least = settings.least_rate()};
  return {.make = [read](const PathFacts& path) { return std::make_unique<Dctcp>(read, path); },
          .wants_window = true,
          .wants_sharp_marking = true};
}

}  // namespace rankcast::packet
