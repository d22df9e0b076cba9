#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cluster/adjacency.h"
#include "cluster/cluster.h"

namespace rankcast::engine {

/// The members of a group, their ordered pairs and the links, sorted into classes that symmetries
/// of the cluster map onto each other.
struct PairClasses {
  struct Pair {
    std::uint32_t from = 0;  ///< The members of one pair of the class.
    std::uint32_t to = 0;
    std::int64_t size = 0;
  };
  struct LinkClass {
    LinkId link;
    LinkId twin;  ///< The one that stands for its class.
    std::int64_t size = 1;
  };

  [[nodiscard]] LinkClass class_of(LinkId link) const;

  std::vector<Pair> pairs;
  std::vector<std::uint32_t> class_of_member;
  std::vector<std::int64_t> member_class_sizes;
  std::vector<LinkClass> links;  ///< In ascending id. Any other is a class by itself.
};

/// Finds the symmetries that exchange equal parts under the same switches: nodes under their
/// leaves, leaves with their nodes in a pod, and so on. It looks only at the wiring near the
/// members.
class PairClassifier {
 public:
  explicit PairClassifier(const Cluster& cluster);

  /// Nothing if the pairs would have more than `most_classes`.
  std::optional<PairClasses> classify(std::span<const GpuId> members, std::size_t most_classes);

 private:
  class Search;

  const Cluster& cluster_;
  Adjacency leaving_;
  Adjacency entering_;
  bool has_symmetric_routes_;
  // Scratch space, which each search leaves as it found it.
  std::vector<std::uint32_t> place_of_device_;
  std::vector<std::uint32_t> link_parents_;
};

}  // namespace rankcast::engine
