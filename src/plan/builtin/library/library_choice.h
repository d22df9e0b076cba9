#pragma once

#include "base/error.h"
#include "plan/builtin/library/library_filter.h"
#include "plan/builtin/pricing.h"
#include "plan/builtin/selector.h"
#include "plan/builtin/terrain.h"

namespace rankcast::collectives {

/// Turns the vendor library's choice of algorithm and protocol into a recipe.
class LibraryChooser {
 public:
  LibraryChooser(const Cluster& cluster, Router& router, const SelectorOptions& options,
                 Warnings& warnings);

  /// Whether the cluster has a library, and the algorithm leaves the choice to it.
  [[nodiscard]] bool serves(const Algorithm& algorithm) const;
  [[nodiscard]] PricedRecipe choose(const Terrain& terrain, const Algorithm& algorithm,
                                    Collective collective, Bytes whole_buffer) const;

 private:
  const LibraryModel* library_ = nullptr;
  LibraryFilter filter_;
  Time network_surplus_;
  Warnings& warnings_;
};

/// All-to-all, gather, scatter and sendrecv, which the library runs as plain sends.
PricedRecipe library_exchange(const Terrain& terrain, Collective collective);

}  // namespace rankcast::collectives
