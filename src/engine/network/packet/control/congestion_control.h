#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "cluster/transport.h"

namespace rankcast::packet {

/// What a connection knows of its path when it opens.
struct PathFacts {
  Rate line_rate;           ///< Of the sender's port.
  Time round_trip;          ///< When idle.
  Bytes window;             ///< What the path holds in one round trip.
  Time longest_round_trip;  ///< Of any path in the network.
  Bytes payload;            ///< Of a full packet.
  std::uint64_t seed = 0;
};

/// What a switch port wrote into a packet as it began to leave.
struct HopSample {
  Time time;
  Bytes sent;  ///< All that the port had sent before.
  Bytes queue;
  Rate rate;
};

/// An ACK, or the news of a loss, has reached the sender.
struct Feedback {
  Time now;
  Bytes bytes;         ///< Newly acknowledged, or lost.
  Bytes acknowledged;  ///< Since the connection opened.
  Bytes sent;          ///< Likewise, without what is sent again.
  Bytes in_flight;
  bool marked = false;
  // Each of these is filled only if the recipe asks for its signal.
  Time round_trip;
  std::span<const HopSample> hops;
  double load = 0;  ///< The highest on the path; 1 is a full link with no queue.
};

/// Sets the pace of one connection. The sender reads the three members after each call.
class CongestionControl {
 public:
  explicit CongestionControl(const PathFacts& path) : rate(path.line_rate) {}
  virtual ~CongestionControl() = default;

  virtual void on_ack(const Feedback& /*ack*/) {}
  virtual void on_loss(const Feedback& /*loss*/) {}
  /// Does what was due at `timer`, and moves `timer` on. The call may come later than that, but
  /// comes before the rate is next used.
  virtual void on_timer() {}

  Rate rate;
  Bytes window = Bytes::max();
  Time timer = Time::max();
};

/// What packets must bring back besides ECN marks.
enum class ControlSignal : std::uint8_t { marks, round_trip, hop_samples, path_load };

/// A congestion control with its settings read, and what it needs of the network.
struct ControlRecipe {
  /// It outlives what it makes.
  std::function<std::unique_ptr<CongestionControl>(const PathFacts&)> make;
  ControlSignal signal = ControlSignal::marks;
  Bytes extra_header;
  /// If false, it hears marked ACKs alone, and receivers may acknowledge many packets at once.
  bool hears_every_ack = true;
  bool wants_window = false;
  bool wants_sharp_marking = false;   ///< Every packet above one low threshold.
  bool moves_pending_packet = false;  ///< A new rate also applies to the gap that is running.
};

/// Reads a control's settings. Each call names a key, and gives the value that it has by default.
class ControlSettings {
 public:
  explicit ControlSettings(std::span<const ControlSetting> given) : given_(given) {}

  double number(std::string_view key, double otherwise, double least, double most);
  bool flag(std::string_view key, bool otherwise);
  Time time(std::string_view key, Time otherwise);
  Rate rate(std::string_view key, Rate otherwise);
  /// `min_rate`, which every control that sets a rate has.
  Rate least_rate();

  /// Refuses a key that no call has named.
  void refuse_unknown(std::string_view control) const;

 private:
  const ControlSetting* find(std::string_view key);

  std::span<const ControlSetting> given_;
  std::vector<std::string_view> known_;
};

/// Refuses an unknown name or setting.
ControlRecipe read_control(const ControlSetting& name, std::span<const ControlSetting> settings);

constexpr Rate megabits_per_second(std::int64_t n) { return Rate(n * 125'000); }

template <typename Unit>
constexpr double real(Quantity<Unit> amount) {
  return static_cast<double>(amount.count());
}

/// The line rate wins if it is below `least`.
inline Rate bounded_rate(double bytes_per_second, Rate least, Rate line_rate) {
  return Rate(static_cast<std::int64_t>(
      std::min(std::max(bytes_per_second, real(least)), real(line_rate))));
}

/// A round ends at the first ACK for a byte that was sent after the round began.
class RoundMarker {
 public:
  [[nodiscard]] bool has_begun() const { return marker_ > Bytes(); }
  [[nodiscard]] bool ends_with(const Feedback& ack) const { return ack.acknowledged > marker_; }
  void begin(const Feedback& ack) { marker_ = ack.sent; }

 private:
  Bytes marker_;
};

}  // namespace rankcast::packet
