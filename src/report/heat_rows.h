#pragma once

#include <string>
#include <vector>

#include "base/units.h"
#include "io/json_writer.h"
#include "record/link_heat.h"
#include "record/run_view.h"

namespace rankcast::report {

/// Writes the heat map: for each class of link a row for its mean, then rows for its busiest
/// links. What is left out is added to `notes`.
void write_heat_rows(JsonWriter& json, const RunView& run, const LinkHeat& heat, Time finish,
                     std::vector<std::string>& notes);

}  // namespace rankcast::report
