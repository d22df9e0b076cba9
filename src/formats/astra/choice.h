#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "io/config.h"

namespace rankcast::astra {

/// The index of the value among `names`, in any letter case.
inline std::size_t choice_of(const Config& value, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, fold_name(value.text()), fold_name);
  if (found == names.end()) {
    refuse(value.place, fmt::format("{} cannot be {}", value.key, quote(value.text())),
           suggest_name(value.text(), names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace rankcast::astra
