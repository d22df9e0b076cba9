#pragma once

#include <string>

#include "engine/fast/fast_paths.h"
#include "rankcast/options.h"

namespace rankcast {

struct EngineChoice {
  bool is_reference = false;
  FastPaths fast_paths;
};

/// Reads the words of --engine and --disable-fast-paths.
EngineChoice choose_engine(const SimulationOptions& options);

/// The shortcuts' names, for the help.
std::string fast_path_list();

}  // namespace rankcast
