#pragma once

#include "base/error.h"
#include "plan/builtin/recipe.h"
#include "plan/builtin/terrain.h"

namespace rankcast::collectives {

/// Makes every choice that `algorithm` leaves open. Where it asks for something that cannot run,
/// the default takes its place, with a warning.
Recipe choose_recipe(const Terrain& terrain, const Algorithm& algorithm, Collective collective,
                     Bytes whole_buffer, Warnings& warnings);

/// The same for an all-to-all whose sizes differ, which must send each block straight.
Recipe choose_uneven_recipe(const Terrain& terrain, const Algorithm& algorithm, Warnings& warnings);

}  // namespace rankcast::collectives
