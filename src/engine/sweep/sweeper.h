#pragma once

#include <optional>

#include "engine/sweep/cells.h"

namespace rankcast::engine {

/// Runs the cells, and so fills their tables. Each sweeps ahead of the clock as far as its inputs
/// are known. Only what can meet other traffic, or be slowed by it, goes through events, in the
/// order of time; nothing is guessed, so nothing is ever undone. Empty if the run deadlocks.
std::optional<WorkCounters> run_cells(Cells& cells, Observer& observer);

}  // namespace rankcast::engine
