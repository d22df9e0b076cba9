#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {

/// The position of `value` in `choices`, compared by normalized_name. Refuses any other value.
inline std::size_t choose(std::string_view value, std::span<const std::string_view> choices,
                          const std::string& place) {
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (normalized_name(choices[i]) == normalized_name(value)) {
      return i;
    }
  }
  refuse(place, "unknown value " + quote(value), suggest_name(value, choices));
}

}  // namespace rankcast
