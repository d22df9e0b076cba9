#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"
#include "cluster/rank_demand.h"

namespace rankcast {

inline constexpr std::string_view default_cluster = "dgx-h100";

struct ClusterRequest {
  /// A preset, a shape or a file, whose format is told from its content. Empty for the default.
  std::string spec;
  /// A preset without `nodes=` grows to hold this many ranks, and any other cluster with fewer
  /// GPUs is refused. The result may have more GPUs. Zero asks for nothing.
  RankDemand ranks;
  /// In ASTRA-sim's network.yml, a message pays only for the lowest dimension that differs.
  bool lowest_dimension_only = false;
  /// The path of ASTRA-sim's logical-dims file, which replaces Cluster::dimensions.
  std::string logical_dimensions;
  /// Links have their full bandwidth, whatever efficiency or fitted scale the description gives.
  bool at_nominal_speed = false;
};

Cluster load_cluster(const ClusterRequest& request, Warnings& warnings);
/// The same before finish_cluster: every switch and cable as it was described.
Cluster load_unpooled_cluster(const ClusterRequest& request, Warnings& warnings);

/// The files that a spec names, with their bases and all that those name.
std::vector<std::string> find_cluster_files(const std::string& spec);

}  // namespace rankcast
