#pragma once

#include "base/error.h"
#include "plan/builtin/group_topology.h"
#include "plan/builtin/library/library_filter.h"
#include "plan/builtin/plan_spec.h"
#include "plan/builtin/selector.h"

namespace rankcast::collectives {

/// Turns the vendor library's choice of algorithm and protocol into a spec.
class LibraryChooser {
 public:
  LibraryChooser(const Cluster& cluster, const SelectorOptions& options, Warnings& warnings);

  /// Whether the cluster has a library, and the algorithm leaves the choice to it.
  [[nodiscard]] bool serves(const Algorithm& algorithm) const;
  [[nodiscard]] PlanSpec choose(const GroupTopology& topology, const Algorithm& algorithm,
                                const Request& request) const;
  [[nodiscard]] const LibraryFilter& filter() const { return filter_; }

 private:
  const LibraryModel* library_ = nullptr;
  LibraryFilter filter_;
  bool nvls_enabled_;
  Warnings& warnings_;
};

}  // namespace rankcast::collectives
