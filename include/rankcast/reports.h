#pragma once

#include <string>

#include "rankcast/bench.h"
#include "rankcast/inputs.h"
#include "rankcast/search.h"

// Each returns one HTML page that works offline. A run's report is made while it runs: see
// OutputOptions.

namespace rankcast {

/// Plots bandwidth and time against size, with a line for each plan.
std::string report_html(const BenchResult& result);
/// Plots time against memory, and compares the best layouts.
std::string report_html(const SearchResult& result);
/// Draws the steps of each rank and the messages between them.
std::string report_html(const PlanHandle& plan);

}  // namespace rankcast
