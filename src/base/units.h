#pragma once

#include <compare>
#include <cstdint>
#include <limits>

namespace rankcast {

__extension__ using Int128 = __int128;

/// An integer amount of one unit. Amounts of different units do not mix.
template <typename Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(std::int64_t count) : count_(count) {}

  static constexpr Quantity max() { return Quantity(std::numeric_limits<std::int64_t>::max()); }
  [[nodiscard]] constexpr std::int64_t count() const { return count_; }

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return a -= b; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t n) { return Quantity(a.count_ * n); }
  friend constexpr Quantity operator*(std::int64_t n, Quantity a) { return a * n; }
  friend constexpr Quantity operator/(Quantity a, std::int64_t n) { return Quantity(a.count_ / n); }
  constexpr Quantity& operator+=(Quantity other) {
    count_ += other.count_;
    return *this;
  }
  constexpr Quantity& operator-=(Quantity other) {
    count_ -= other.count_;
    return *this;
  }

 private:
  std::int64_t count_ = 0;
};

/// An instant or a duration, in picoseconds.
using Time = Quantity<struct Picoseconds>;
using Bytes = Quantity<struct ByteCount>;
/// Bytes per second. Rate::max() stands for no limit.
using Rate = Quantity<struct BytesPerSecond>;

inline constexpr std::int64_t picoseconds_per_second = 1'000'000'000'000;
/// The latest simulated instant, about 26 days. Three such times add up without overflow.
inline constexpr Time time_limit{std::int64_t{1} << 61};

constexpr Time picoseconds(std::int64_t n) { return Time(n); }
constexpr Time nanoseconds(std::int64_t n) { return Time(n * 1'000); }
constexpr Time microseconds(std::int64_t n) { return Time(n * 1'000'000); }
constexpr Time milliseconds(std::int64_t n) { return Time(n * 1'000'000'000); }
constexpr Bytes kibibytes(std::int64_t n) { return Bytes(n << 10); }
constexpr Bytes mebibytes(std::int64_t n) { return Bytes(n << 20); }
constexpr Bytes gibibytes(std::int64_t n) { return Bytes(n << 30); }
constexpr Rate gigabytes_per_second(std::int64_t n) { return Rate(n * 1'000'000'000); }

constexpr double to_nanoseconds(Time time) { return static_cast<double>(time.count()) / 1e3; }
constexpr double to_microseconds(Time time) { return static_cast<double>(time.count()) / 1e6; }
constexpr double to_seconds(Time time) { return static_cast<double>(time.count()) / 1e12; }

constexpr std::int64_t divide_rounding_up(std::int64_t a, std::int64_t b) {
  return a / b + (a % b > 0 ? 1 : 0);
}

/// Bytes x 10^12, so that subtracting rate x picoseconds from it never rounds.
using Work = Int128;

constexpr Work work_of(Bytes bytes) { return Work{bytes.count()} * picoseconds_per_second; }

/// The time that `work` takes at a positive rate, rounded up, and at most time_limit.
constexpr Time time_for(Work work, Rate rate) {
  const Work time = (work + rate.count() - 1) / rate.count();
  return time < time_limit.count() ? Time(static_cast<std::int64_t>(time)) : time_limit;
}

constexpr Time transfer_time(Bytes bytes, Rate rate) {
  return rate == Rate::max() ? Time() : time_for(work_of(bytes), rate);
}

/// Rounds to the nearest picosecond. The result lies between zero and time_limit.
constexpr Time round_to_time(double picoseconds) {
  if (!(picoseconds < static_cast<double>(time_limit.count()))) {
    return time_limit;
  }
  const auto whole = picoseconds > 0 ? static_cast<std::int64_t>(picoseconds) : 0;
  return Time(whole + (picoseconds - static_cast<double>(whole) >= 0.5 ? 1 : 0));
}

constexpr Time scaled(Time time, double factor) {
  return factor == 1 ? time : round_to_time(static_cast<double>(time.count()) * factor);
}

}  // namespace rankcast
