#include "base/unit_text.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {
namespace {

struct UnitName {
  std::string_view name;
  double factor;
};

constexpr std::array<UnitName, 7> time_units{
    {{"ps", 1}, {"ns", 1e3}, {"us", 1e6}, {"ms", 1e9}, {"s", 1e12}, {"µs", 1e6}, {"μs", 1e6}}};
constexpr std::size_t printed_time_units = 5;
constexpr std::array<UnitName, 5> rate_units{
    {{"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}}};
constexpr std::array<UnitName, 6> size_units{{{"B", 1},
                                              {"KiB", 0x1p10},
                                              {"MiB", 0x1p20},
                                              {"GiB", 0x1p30},
                                              {"TiB", 0x1p40},
                                              {"PiB", 0x1p50}}};

/// A number and the unit after it, with what is needed to refuse them.
class Measure {
 public:
  Measure(std::string_view text, std::string place, std::string_view what, std::string_view remedy)
      : text_(trim(text)), place_(std::move(place)), what_(what), remedy_(remedy) {
    const char* first = text_.data() + (text_.starts_with('+') ? 1 : 0);
    const char* last = text_.data() + text_.size();
    const auto result = std::from_chars(first, last, number_);
    if (result.ec != std::errc() || !std::isfinite(number_)) {
      reject("is not a " + std::string(what_));
    }
    if (number_ < 0) {
      reject("is negative");
    }
    digits_ = std::string_view(first, result.ptr);
    unit_ = trim(std::string_view(result.ptr, last));
  }

  [[nodiscard]] std::string_view unit() const { return unit_; }
  [[nodiscard]] bool is_zero() const { return number_ == 0; }

  [[nodiscard]] std::int64_t in_base_units(std::optional<double> factor, std::int64_t most) const {
    if (!factor) {
      reject(unit_.empty() ? "has no unit" : fmt::format("has no known unit of {}", what_));
    }
    if (number_ * *factor > static_cast<double>(most)) {
      reject("is too large");
    }
    const auto whole = to_integer(digits_);
    return whole && *factor >= 1 ? *whole * static_cast<std::int64_t>(*factor)
                                 : std::llround(number_ * *factor);
  }

  [[noreturn]] void reject(const std::string& problem) const {
    refuse(place_, quote(text_) + " " + problem, std::string(remedy_));
  }

 private:
  std::string_view text_;
  std::string place_;
  std::string_view what_;
  std::string_view remedy_;
  double number_ = 0;
  std::string_view digits_;
  std::string_view unit_;
};

/// "" is 1, "g" is 10^9 and "gi" is 2^30.
std::optional<double> prefix_factor(std::string_view prefix) {
  if (prefix.empty()) {
    return 1;
  }
  const auto power = std::string_view("kmgtp").find(prefix[0]);
  const bool binary = prefix.substr(1) == "i";
  if (power == std::string_view::npos || (prefix.size() > 1 && !binary)) {
    return std::nullopt;
  }
  return std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power + 1));
}

bool strip_suffix(std::string& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.resize(text.size() - (found ? suffix.size() : 0));
  return found;
}

std::optional<double> rate_factor(const Measure& measure) {
  std::string unit = lower_case(measure.unit());
  if (!strip_suffix(unit, "/s") && !strip_suffix(unit, "/sec") && !strip_suffix(unit, "ps")) {
    return std::nullopt;
  }
  bool bits = strip_suffix(unit, "bit") || strip_suffix(unit, "bits");
  if (!bits && !strip_suffix(unit, "byte") && !strip_suffix(unit, "bytes")) {
    if (!strip_suffix(unit, "b")) {
      return std::nullopt;
    }
    // Only the letter's case tells bits from bytes, so a unit in one case may mean either.
    if (measure.unit() == "gb/s" || measure.unit() == "mb/s" || measure.unit() == "tb/s" ||
        measure.unit() == "gib/s" || measure.unit().ends_with("BPS")) {
      measure.reject("could mean bits or bytes");
    }
    bits = measure.unit()[unit.size()] == 'b';
  }
  const auto factor = prefix_factor(unit);
  return factor && bits ? *factor / 8 : factor;
}

std::string format_in_units(std::int64_t count, std::span<const UnitName> units) {
  const auto value = static_cast<double>(count);
  std::size_t unit = 0;
  // The margin moves 999.97 us up to 1 ms, which is what it rounds to.
  while (unit + 1 < units.size() && std::abs(value) >= units[unit + 1].factor * 0.99995) {
    ++unit;
  }
  const double shown = value / units[unit].factor;
  return std::abs(shown) < 9999 ? fmt::format("{:.4g} {}", shown, units[unit].name)
                                : fmt::format("{:.0f} {}", shown, units[unit].name);
}

}  // namespace

Time parse_time(std::string_view text, const std::string& place) {
  const Measure measure(text, place, "time",
                        "write a number with ps, ns, us, ms or s, as in 500ns");
  std::string unit = lower_case(measure.unit());
  if (unit.ends_with("sec")) {
    strip_suffix(unit, "ec");
  }
  std::optional<double> factor;
  for (const UnitName& known : time_units) {
    if (unit == known.name || (unit.empty() && measure.is_zero())) {
      factor = known.factor;
    }
  }
  return Time(measure.in_base_units(factor, time_limit.count()));
}

Rate parse_rate(std::string_view text, const std::string& place) {
  const Measure measure(text, place, "bandwidth",
                        "write a positive number with a unit, as in 50GB/s (bytes), 50GiB/s or "
                        "400Gb/s (bits)");
  const Rate rate(measure.in_base_units(rate_factor(measure), std::int64_t{1} << 62));
  if (rate == Rate()) {
    measure.reject("is less than one byte per second");
  }
  return rate;
}

Bytes parse_size(std::string_view text, const std::string& place) {
  const Measure measure(text, place, "size", "write bytes, as in 4096, 64K, 256M or 1GiB");
  std::string unit = lower_case(measure.unit());
  const bool spelt_out = strip_suffix(unit, "bytes") || strip_suffix(unit, "b");
  if (!spelt_out && unit.size() == 1) {
    unit += 'i';
  }
  const Bytes bytes(measure.in_base_units(prefix_factor(unit), std::int64_t{1} << 62));
  // In a bandwidth this spelling counts bits. A unit in one case is plainly bytes.
  if (measure.unit().ends_with('b') && measure.unit() != lower_case(measure.unit())) {
    refuse(place, quote(trim(text)) + " could mean bits or bytes",
           "write bytes with a capital B, as in 1MB or 1MiB");
  }
  if (measure.unit().empty() && !to_integer(trim(text))) {
    measure.reject("is not a whole number of bytes");
  }
  return bytes;
}

std::string format_time(Time time) {
  return time == Time()
             ? "0 ns"
             : format_in_units(time.count(), std::span(time_units).first(printed_time_units));
}

std::string format_rate(Rate rate) {
  return rate == Rate::max() ? "unlimited" : format_in_units(rate.count(), rate_units);
}

std::string format_size(Bytes bytes) { return format_in_units(bytes.count(), size_units); }

}  // namespace rankcast
