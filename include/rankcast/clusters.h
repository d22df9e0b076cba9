#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "rankcast/error.h"

namespace rankcast {

/// A preset or a shape.
struct ClusterKind {
  std::string name;
  std::string example;  ///< A value for --cluster.
  std::string description;
};

struct ClusterList {
  std::vector<ClusterKind> presets;
  std::vector<ClusterKind> shapes;
  std::vector<std::string> warnings;
};

ClusterList list_clusters();
/// A preset's YAML, as a start for a file of one's own.
std::string preset_yaml(const std::string& name);

/// One-way links that are alike.
struct LinkGroup {
  std::string from;  ///< A name, with '*' for each number if the group has several links.
  std::string to;
  std::int64_t count = 0;
  double bandwidth_gb_s = 0;
  double latency_ns = 0;
};

struct RouteDescription {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::vector<std::string> devices;  ///< "spine0+31" is spine0 pooled with 31 others.
  double bandwidth_gb_s = 0;         ///< Of the slowest link.
  double latency_ns = 0;
};

struct ClusterQuery {
  std::uint32_t ranks = 0;  ///< A preset grows to hold these.
  bool every_link = false;  ///< Each link is a group of its own.
  /// Pairs of ranks. The default is from rank 0 to its neighbour and to the farthest ranks.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> routes;
};

struct ClusterDescription {
  std::string name;
  std::string description;
  std::int64_t gpus = 0;
  std::int64_t nodes = 0;
  std::int64_t nics = 0;
  std::int64_t switches = 0;
  std::vector<std::uint32_t> dimensions;
  std::string routing;  ///< "spray", "ecmp" or "dimension order".
  std::uint64_t seed = 0;
  // Zero where the cluster does not say.
  double peak_tflops = 0;
  double memory_bandwidth_gb_s = 0;
  std::int64_t memory_bytes = 0;
  double launch_ns = 0;
  std::vector<double> speeds;  ///< By rank; empty if all are 1.
  std::vector<LinkGroup> links;
  std::vector<RouteDescription> routes;
  std::vector<std::string> warnings;
};

ClusterDescription describe_cluster(const std::string& spec, const ClusterQuery& query = {});
/// The files that a spec is read from, its bases included. Empty if it cannot be read.
std::vector<std::string> cluster_files(const std::string& spec);

std::string to_json(const ClusterList& list);
std::string summary(const ClusterList& list);
std::string to_json(const ClusterDescription& cluster);
std::string summary(const ClusterDescription& cluster);

}  // namespace rankcast
