#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "workload/workload.h"

namespace rankcast {

/// The nodes of a program that meet one partner, in the order in which they pair up: collectives by
/// id, and sends or receives by tag and then id.
struct Exchange {
  const Program* program = nullptr;
  std::vector<std::uint32_t> nodes;
  std::uint64_t hash = 0;  ///< Of what both sides must agree on.

  [[nodiscard]] const Node& operator[](std::size_t i) const { return program->nodes[nodes[i]]; }
};

/// What a rank exchanges, by slot. Where slots name the same partner, the first has all the nodes.
struct Traffic {
  std::vector<Exchange> collectives;
  std::vector<Exchange> sends;
  std::vector<Exchange> receives;
};

/// Equal for nodes that may be paired.
std::uint64_t pairing_hash(const Node& node);

/// Walks a program once, however many ranks share it.
class TrafficCache {
 public:
  /// Valid as long as the cache.
  const Traffic& of(const RankTrace& trace);

 private:
  /// For each group slot, then each peer slot, the first slot with the same partner.
  using FirstSlots = std::vector<std::uint32_t>;

  std::map<std::pair<const Program*, FirstSlots>, Traffic> known_;
  std::pair<const Program*, FirstSlots> key_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> sorted_;
};

}  // namespace rankcast
