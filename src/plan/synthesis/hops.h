#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/cluster.h"

namespace rankcast::synthesis {

/// A route from one rank to another that passes through no third.
struct Hop {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t channel = 0;
  Rate bandwidth;  ///< Of its slowest link.
  Time latency;    ///< With the software's cost of a message.
  std::vector<LinkId> links;
  /// The links that other hops use too and that can fill, in the order of travel.
  std::vector<LinkId> shared;
};

/// The cluster as a synthesizer sees it.
class HopGraph {
 public:
  HopGraph(const Cluster& cluster, std::vector<Hop> hops);

  /// Every hop with its ends swapped. A broadcast on it, played backwards, is a reduction.
  [[nodiscard]] HopGraph reversed() const;

  [[nodiscard]] const Cluster& cluster() const { return *cluster_; }
  [[nodiscard]] std::uint32_t ranks() const { return leaving_.size(); }
  [[nodiscard]] const std::vector<Hop>& hops() const { return hops_; }
  [[nodiscard]] const Hop& operator[](std::uint32_t hop) const { return hops_[hop]; }
  [[nodiscard]] std::uint32_t size() const { return hops_.size(); }
  [[nodiscard]] std::span<const std::uint32_t> leaving(std::uint32_t rank) const {
    return leaving_[rank];
  }
  [[nodiscard]] std::span<const std::uint32_t> entering(std::uint32_t rank) const {
    return entering_[rank];
  }
  [[nodiscard]] std::span<const std::uint32_t> users(LinkId link) const {
    return users_[link.index()];
  }
  [[nodiscard]] Rate capacity(LinkId link) const { return cluster_->links[link.index()].bandwidth; }

 private:
  const Cluster* cluster_;
  std::vector<Hop> hops_;
  std::vector<std::vector<std::uint32_t>> leaving_;
  std::vector<std::vector<std::uint32_t>> entering_;
  std::vector<std::vector<std::uint32_t>> users_;  ///< By link.
};

Hop make_hop(const Cluster& cluster, std::uint32_t from, std::uint32_t to, std::uint32_t channel,
             std::vector<LinkId> links);

enum class Density : std::uint8_t {
  every_pair,
  /// Of many peers that are equally far, only those 1, 2, 4, ... places away.
  sampled,
};

/// The routes that the router gives. Under ECMP a pair may have several, on different channels.
std::vector<Hop> find_hops(const Cluster& cluster, Density density);

/// The other switched paths between ranks, on pinned channels.
std::vector<Hop> find_pinned_hops(const Cluster& cluster, std::span<const Hop> usual);

}  // namespace rankcast::synthesis
