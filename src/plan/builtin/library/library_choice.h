#pragma once

#include "base/error.h"
#include "plan/builtin/group_topology.h"
#include "plan/builtin/library/library_filter.h"
#include "plan/builtin/pricing.h"
#include "plan/builtin/selector.h"

namespace rankcast::collectives {

/// Turns the vendor library's choice of algorithm and protocol into a spec.
class LibraryChooser {
 public:
  LibraryChooser(const Cluster& cluster, Router& router, const SelectorOptions& options,
                 Warnings& warnings);

  /// Whether the cluster has a library, and the algorithm leaves the choice to it.
  [[nodiscard]] bool serves(const Algorithm& algorithm) const;
  [[nodiscard]] PricedSpec choose(const GroupTopology& topology, const Algorithm& algorithm,
                                  const Request& request) const;

 private:
  const LibraryModel* library_ = nullptr;
  LibraryFilter filter_;
  bool nvls_enabled_;
  Time network_surplus_;
  Warnings& warnings_;
};

/// All-to-all, gather, scatter and sendrecv, which the library runs as plain sends.
PricedSpec library_exchange(const GroupTopology& topology, Collective collective);

}  // namespace rankcast::collectives
