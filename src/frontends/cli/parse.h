#pragma once

#include <optional>
#include <span>
#include <string>

#include "frontends/cli/command.h"

namespace rankcast::cli {

/// Reads the words that follow a command, whose full name is `path`. Empty if they ask for help.
std::optional<Arguments> parse_arguments(const Command& command, const std::string& path,
                                         std::span<const std::string> words);

}  // namespace rankcast::cli
