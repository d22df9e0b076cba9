#pragma once

#include "frontends/cli/command.h"

namespace rankcast::cli {

/// Refuses two outputs that name one file, and tells the command's FileGuard of the inputs that are
/// named. It learns of the others as they are read.
void refuse_clashing_files(const Command& command, const Arguments& arguments);

}  // namespace rankcast::cli
