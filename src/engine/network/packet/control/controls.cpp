#include "engine/network/packet/control/controls.h"

#include <array>

#include "base/choice.h"

namespace rankcast::packet {
namespace {

ControlRecipe line_rate_recipe(ControlSettings& /*settings*/) {
  return {.make = [](const PathFacts& path) { return std::make_unique<CongestionControl>(path); },
          .hears_every_ack = false};
}

struct NamedControl {
  std::string_view name;
  ControlRecipe (*read)(ControlSettings&);
};

constexpr auto named_controls = std::to_array<NamedControl>({
    {"none", line_rate_recipe},
    {"dcqcn", dcqcn_recipe},
    {"dctcp", dctcp_recipe},
    {"hpcc", hpcc_recipe},
    {"hpcc-pint", hpcc_pint_recipe},
    {"nscc", nscc_recipe},
    {"timely", timely_recipe},
});

}  // namespace

ControlRecipe read_control(const ControlSetting& name, std::span<const ControlSetting> settings) {
  std::array<std::string_view, named_controls.size()> names;
  std::ranges::transform(named_controls, names.begin(), &NamedControl::name);
  const NamedControl& control = named_controls[choose(name.text, names, name.place)];
  ControlSettings reader(settings);
  ControlRecipe recipe = control.read(reader);
  reader.refuse_unknown(control.name);
  return recipe;
}

}  // namespace rankcast::packet
