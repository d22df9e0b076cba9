#pragma once

#include <string>

#include "engine/contract/network_model.h"
#include "engine/fast/fast_paths.h"
#include "rankcast/options.h"

namespace rankcast {

struct EngineChoice {
  bool is_reference = false;
  FastPaths fast_paths;
};

/// Reads the words of --engine and --disable-fast-paths. The reference of the packet model is its
/// timing wheel, which runs in the fast engine with every shortcut off.
EngineChoice choose_engine(const SimulationOptions& options, NetworkModel network);

/// The shortcuts' names, for the help.
std::string fast_path_list();

}  // namespace rankcast
