#pragma once

#include "frontends/cli/command.h"

namespace rankcast::cli {

/// Refuses an output that is also an input or another output.
void refuse_clashing_files(const Command& command, const Arguments& arguments);

}  // namespace rankcast::cli
