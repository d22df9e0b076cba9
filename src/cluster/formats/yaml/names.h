#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/config.h"
#include "cluster/cluster.h"

namespace rankcast {

/// Spells out the ranges in a name, or in each of a list: "n0-1/gpu2-3" stands for four names.
std::vector<std::string> expand_names(const Config& patterns);

/// Finds a cluster's devices by name. It sees those that existed when it was made.
class DeviceNames {
 public:
  /// Refuses a name that is used twice, with an error at `place`.
  DeviceNames(const Cluster& cluster, const std::string& place);

  /// The devices that a name or a list of names stands for. A '*' matches anything but '/'.
  /// Refuses a name that matches nothing.
  [[nodiscard]] std::vector<DeviceId> select(const Config& patterns) const;

 private:
  [[nodiscard]] std::string_view name_of(DeviceId device) const {
    return cluster_.devices[device.index()].name;
  }
  [[noreturn]] void refuse_unknown(const std::string& name, const std::string& place) const;

  const Cluster& cluster_;
  std::vector<DeviceId> sorted_;
};

/// Positions in Cluster::gpus, given as numbers and ranges or as the names of GPUs.
std::vector<std::uint32_t> select_gpus(const Config& patterns, const DeviceNames& names,
                                       const Cluster& cluster);

}  // namespace rankcast
