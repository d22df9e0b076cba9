#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "cluster/adjacency.h"
#include "cluster/cluster.h"

namespace rankcast {

/// Fewest-hop paths over a chosen set of links.
///
/// Trees that hang off the graph are peeled away, since the path in them is forced. What remains,
/// the core, is searched once for each set of devices that lead straight to a destination: all the
/// leaves of a pod share one search. The results are kept in a cache of bounded size.
class ShortestPaths {
 public:
  static constexpr std::size_t default_cache_bytes = std::size_t{160} << 20;

  ShortestPaths(const Cluster& cluster, const LinkFilter& keep,
                std::size_t cache_bytes = default_cache_bytes);

  /// Nothing if there is no path.
  std::optional<std::uint32_t> hops(DeviceId from, DeviceId to);
  /// Appends one shortest path, drawn by `key`. There must be one. Returns whether there were more.
  bool append(DeviceId from, DeviceId to, std::uint64_t key, std::vector<LinkId>& links);
  /// Likewise, but the same key picks the same path in all parts that are wired alike.
  void append_alike(DeviceId from, DeviceId to, std::uint64_t key, std::vector<LinkId>& links);

  /// How many searches of a core have run.
  [[nodiscard]] std::size_t searches() const { return searches_; }

 private:
  static constexpr std::uint32_t none = 0xffff'ffff;
  /// Hops to a destination, less one, by slot.
  using Distances = std::vector<std::uint16_t>;

  struct Place {
    std::uint32_t part = 0;
    DeviceId parent;          ///< Towards the core; invalid inside it.
    std::uint32_t depth = 0;  ///< Hops to the core.
    std::uint32_t table = none;
  };

  void peel_trees();
  /// Moves both ends towards the core until they meet or reach it.
  template <typename Up, typename Down>
  void climb(DeviceId& from, DeviceId& to, const Up& up, const Down& down) const;
  template <typename Pick>
  void append_picked(DeviceId from, DeviceId to, const Pick& pick, std::vector<LinkId>& links);
  const Distances& distances_to(DeviceId to);
  void search(DeviceId to, Distances& distances);

  const Cluster& cluster_;
  Adjacency leaving_;
  Adjacency entering_;
  std::vector<Place> places_;
  std::optional<Adjacency> core_leaving_;
  std::optional<Adjacency> core_entering_;
  std::vector<std::uint32_t> slots_;       ///< By device: its index in the core of its part.
  std::vector<std::uint32_t> core_sizes_;  ///< By part.

  std::map<std::vector<DeviceId>, std::uint32_t> table_of_feeders_;
  std::vector<Distances> tables_;  ///< Empty while not cached.
  std::deque<std::uint32_t> cached_;
  std::size_t cached_bytes_ = 0;
  std::size_t cache_bytes_;
  std::size_t searches_ = 0;

  std::vector<DeviceId> queue_;
  std::vector<Arc> choices_;
  std::vector<LinkId> descent_;
};

}  // namespace rankcast
