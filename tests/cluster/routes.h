#pragma once

#include <string>

#include "cluster/finish.h"
#include "cluster/router.h"

namespace rankcast::test {

/// The names of the devices on a route, such as "gpu0 switch0 gpu1".
inline std::string path_of(const Cluster& cluster, int from, int to, std::uint32_t channel = 0) {
  Route route;
  Router(cluster).unicast(GpuId(from), GpuId(to), channel, route);
  std::string path = cluster.devices[cluster.gpus[from].device.index()].name;
  for (const LinkId link : route.links) {
    path += " " + cluster.devices[cluster.links[link.index()].to.index()].name;
  }
  return path;
}

inline Cluster finished(Cluster cluster) {
  Warnings warnings;
  finish_cluster(cluster, warnings);
  return cluster;
}

}  // namespace rankcast::test
