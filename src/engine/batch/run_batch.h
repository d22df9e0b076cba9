#pragma once

#include "engine/survey/batch_run.h"

namespace rankcast {

/// Runs every node of every rank as an event. Throws the error of a deadlock.
WorkCounters run_by_events(const BatchRun& run, Observer& observer);

/// Gives the same times, but first surveys the run, and then folds it, sweeps it, or both, as far
/// as its structure, its fast paths and the observer allow.
WorkCounters run_batch(const BatchRun& run, Observer& observer);

}  // namespace rankcast
