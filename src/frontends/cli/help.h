#pragma once

#include <string>

#include "frontends/cli/command.h"

namespace rankcast::cli {

/// What --help prints for the command whose full name is `path`.
std::string help_text(const Command& command, const std::string& path);

}  // namespace rankcast::cli
