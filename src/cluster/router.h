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
  std::vector<LinkId> links;  ///< In the order of travel, each once. Empty from a rank to itself.
  Time latency;               ///< Along the longest branch.
};

/// Finds routes on demand. An answer depends on the question alone, never on earlier ones.
class Router {
 public:
  /// The cluster must outlive the router.
  explicit Router(const Cluster& cluster);
  Router(Router&&) noexcept;
  Router& operator=(Router&&) noexcept;
  ~Router();

  // Each overwrites `route`, and refuses ranks that it cannot connect.
  void unicast(Rank from, Rank to, std::uint32_t channel, Route& route);
  /// Up to a switch that reduces, and down to every rank of `to`.
  void multicast(Rank from, std::span<const Rank> to, std::uint32_t channel, Route& route);
  void switch_reduce(std::span<const Rank> from, Rank to, std::uint32_t channel, Route& route);

  /// Whether multicast and switch_reduce can serve these ranks.
  [[nodiscard]] bool share_reducing_switch(std::span<const Rank> ranks);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
