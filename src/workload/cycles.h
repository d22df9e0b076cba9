#pragma once

#include <string>

#include "workload/program.h"

namespace rankcast {

/// Refuses a program whose dependencies, with the launch order of its streams, form a cycle.
void refuse_cycles(const Program& program, const std::string& source);

}  // namespace rankcast
