#pragma once

#include <string>
#include <vector>

#include "base/io/json_writer.h"
#include "base/units.h"
#include "results/analysis/link_heat.h"
#include "results/analysis/run_view.h"

namespace rankcast::report {

/// Writes the heat map: for each class of link a row for its mean, then rows for its busiest
/// links. What is left out is added to `notes`.
void write_heat_rows(JsonWriter& json, const RunView& run, const LinkHeat& heat, Time finish,
                     std::vector<std::string>& notes);

}  // namespace rankcast::report
