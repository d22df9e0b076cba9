#pragma once

#include <string>

#include "base/error.h"
#include "plan/plan.h"

namespace rankcast::mscclpp {

/// The plan, which must be correct, in the current layout. What is written is read back and proved,
/// for consecutive calls too. Warns of the executor's limits that it exceeds.
std::string write_plan(const plan::Plan& plan, Warnings& warnings);

}  // namespace rankcast::mscclpp
