#include "cluster/load/presets.h"

#include "base/text.h"

namespace rankcast {

std::span<const Preset> cluster_presets() {
  static constexpr Preset presets[] = {
#include "presets.inc"
  };
  return presets;
}

const Preset* find_preset(std::string_view name) {
  for (const Preset& preset : cluster_presets()) {
    if (normalized_name(preset.name) == normalized_name(name) ||
        normalized_name(preset.name) == "aws" + normalized_name(name)) {
      return &preset;
    }
  }
  return nullptr;
}

}  // namespace rankcast
