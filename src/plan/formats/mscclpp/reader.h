#pragma once

#include <string>

#include "plan/plan_file.h"

namespace rankcast::mscclpp {

/// Reads an execution plan in the layout of v0.8 and later, or in that of v0.5 to v0.7.
plan::PlanFile read_plan(std::string content, const std::string& path);

}  // namespace rankcast::mscclpp
