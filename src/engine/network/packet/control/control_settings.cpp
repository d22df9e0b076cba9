#include <fmt/core.h>

#include <array>

#include "base/choice.h"
#include "base/unit_text.h"
#include "engine/network/packet/control/congestion_control.h"

namespace rankcast::packet {

const ControlSetting* ControlSettings::find(std::string_view key) {
  known_.push_back(key);
  const auto found = std::ranges::find(given_, normalized_name(key), [](const ControlSetting& one) {
    return normalized_name(one.key);
  });
  return found == given_.end() ? nullptr : &*found;
}

double ControlSettings::number(std::string_view key, double otherwise, double least, double most) {
  const ControlSetting* setting = find(key);
  if (setting == nullptr) {
    return otherwise;
  }
  const std::optional<double> value = to_number(trim(setting->text));
  if (!value || *value < least || *value > most) {
    refuse(setting->place, fmt::format("{} is {}", key, quote(setting->text)),
           fmt::format("give a number from {} to {}", least, most));
  }
  return *value;
}

bool ControlSettings::flag(std::string_view key, bool otherwise) {
  constexpr std::array<std::string_view, 8> words{"false", "true", "0",   "1",
                                                  "no",    "yes",  "off", "on"};
  const ControlSetting* setting = find(key);
  return setting == nullptr ? otherwise : choose(setting->text, words, setting->place) % 2 == 1;
}

Time ControlSettings::time(std::string_view key, Time otherwise) {
  const ControlSetting* setting = find(key);
  if (setting == nullptr) {
    return otherwise;
  }
  const Time value = parse_time(setting->text, setting->place);
  if (value < nanoseconds(1) || value > milliseconds(1'000'000)) {
    refuse(setting->place, fmt::format("{} is {}", key, quote(setting->text)),
           "give a time from 1 ns to 1000 s");
  }
  return value;
}

Rate ControlSettings::rate(std::string_view key, Rate otherwise) {
  const ControlSetting* setting = find(key);
  return setting == nullptr ? otherwise : parse_rate(setting->text, setting->place);
}

Rate ControlSettings::least_rate() { return rate("min_rate", megabits_per_second(100)); }

void ControlSettings::refuse_unknown(std::string_view control) const {
  for (const ControlSetting& setting : given_) {
    if (std::ranges::count(known_, normalized_name(setting.key), normalized_name) == 0) {
      refuse(
          setting.place,
          fmt::format("the congestion control {} has no setting {}", control, quote(setting.key)),
          known_.empty() ? "remove it" : suggest_name(setting.key, known_));
    }
  }
}

}  // namespace rankcast::packet
