#pragma once

#include <span>
#include <string_view>

namespace rankcast {

struct Preset {
  std::string_view name;
  std::string_view yaml;
};

/// In the order of their names.
std::span<const Preset> cluster_presets();
/// Null if there is none of that name.
const Preset* find_preset(std::string_view name);

}  // namespace rankcast
