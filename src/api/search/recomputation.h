#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "workload/generator/setup/model.h"

namespace rankcast::layouts {

/// The values of --recompute and --recompute-layers.
struct Recomputing {
  std::string modules;
  std::int64_t layers = 0;
};

/// The ways to make a step fit by recomputation, less those that do more than another. If nothing
/// less is enough, it is "full", whether or not that fits.
std::vector<Recomputing> ways_to_fit(const generator::Model& model, std::int64_t stages,
                                     const std::function<bool(const Recomputing&)>& fits);

}  // namespace rankcast::layouts
