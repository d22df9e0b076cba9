#pragma once

#include <string>
#include <vector>

namespace rankcast::cli {

/// Runs a command line, whose first word is the program's name, and returns the exit status.
/// Errors are printed, not thrown.
int run_program(std::vector<std::string> words);

}  // namespace rankcast::cli
