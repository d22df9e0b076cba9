#pragma once

#include "engine/survey/survey.h"

namespace rankcast::engine {

/// Fills in PlannedGroup::rival_slots for each group that is the busiest of its members, as a
/// tensor-parallel group is that shares its node with the rings of data parallelism.
void find_rivals(Survey& survey);

}  // namespace rankcast::engine
