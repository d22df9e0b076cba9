#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "cluster/cluster.h"

namespace rankcast {

struct Route {
  std::vector<LinkId> links;  ///< In the order of travel, each once. Empty from a GPU to itself.
  Time latency;               ///< Along the longest branch.
  /// Of a unicast: the seed chose among equal paths, so symmetric GPUs may have other routes.
  bool drawn = false;
};

/// Finds routes on demand. An answer depends on the question alone, never on earlier ones.
class Router {
 public:
  /// The cluster must outlive the router.
  explicit Router(const Cluster& cluster);
  Router(Router&&) noexcept;
  Router& operator=(Router&&) noexcept;
  ~Router();

  // Each overwrites `route`, and refuses GPUs that it cannot connect.
  void unicast(GpuId from, GpuId to, std::uint32_t channel, Route& route);
  /// Up to a switch that reduces, and down to every GPU of `to`.
  void multicast(GpuId from, std::span<const GpuId> to, std::uint32_t channel, Route& route);
  void switch_reduce(std::span<const GpuId> from, GpuId to, std::uint32_t channel, Route& route);

  /// Whether multicast and switch_reduce can serve these GPUs.
  [[nodiscard]] bool share_reducing_switch(std::span<const GpuId> gpus);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
