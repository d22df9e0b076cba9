#pragma once

#include "engine/network/packet/control/congestion_control.h"

namespace rankcast::packet {

// Each has a row in controls.cpp.
ControlRecipe dcqcn_recipe(ControlSettings& settings);
ControlRecipe dctcp_recipe(ControlSettings& settings);
ControlRecipe hpcc_recipe(ControlSettings& settings);
ControlRecipe hpcc_pint_recipe(ControlSettings& settings);
ControlRecipe nscc_recipe(ControlSettings& settings);
ControlRecipe timely_recipe(ControlSettings& settings);

}  // namespace rankcast::packet
