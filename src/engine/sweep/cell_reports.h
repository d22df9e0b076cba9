#pragma once

#include "engine/sweep/cells.h"

namespace rankcast::engine {

/// When the rank in this column ends its last node. The table must be full.
Time finish_of(const SweepPlan& plan, const RankColumns& columns, std::size_t column);

/// Times all cells again from their full tables, and passes them to Observer::on_cells. Cells with
/// equal times are timed once, and those too narrow for a vector are timed side by side.
void report_cells(const Cells& cells, const SweptRun& run, Observer& observer);

}  // namespace rankcast::engine
