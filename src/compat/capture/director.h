#pragma once

#include <functional>
#include <string>

#include "compat/capture/assembly.h"
#include "compat/capture/rank_process.h"

namespace rankcast::recording {

struct Captured {
  Assembly assembly;
  std::string torch_version;
};

/// Runs the script as each rank that the survey wants, a few at a time. `on_start` hears of each.
Captured capture_ranks(const CaptureSetting& setting, const std::function<void(Rank)>& on_start,
                       Warnings& warnings);

}  // namespace rankcast::recording
