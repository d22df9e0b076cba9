#pragma once

#include <span>
#include <string>

#include "plan/plan.h"

namespace rankcast::report {

/// A page that draws each rank's steps, and the messages and signals between them.
std::string plan_report(const plan::Plan& plan, std::span<const std::string> warnings);

}  // namespace rankcast::report
