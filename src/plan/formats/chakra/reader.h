#pragma once

#include <string>

#include "plan/plan_file.h"

namespace rankcast::chakra_plan {

// `path` is the prefix of PREFIX.0.et, PREFIX.1.et and so on, or one of those files.

/// A plan that follows the size of its collective wherever the files allow: from the XML in their
/// metadata if that matches their nodes, or else from their chunk counts or the size they record.
plan::PlanFile read_plan(const std::string& path);

/// The nodes as ASTRA-sim runs them, with their recorded sizes and durations. Independent nodes
/// never share a lane, and there is one connection for each pair, tag and size. It is not proved.
plan::Plan read_recorded_plan(const std::string& path);

}  // namespace rankcast::chakra_plan
