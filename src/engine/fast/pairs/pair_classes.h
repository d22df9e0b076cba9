#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/ids.h"
#include "plan/quotient.h"

namespace rankcast::engine {

/// The members of a group, their ordered pairs and the links, sorted into classes that symmetries
/// of the cluster map onto each other.
struct PairClasses : plan::Quotient {
  struct LinkClass {
    LinkId link;
    LinkId twin;  ///< The one that stands for its class.
    std::int64_t size = 1;
  };

  [[nodiscard]] LinkClass class_of(LinkId link) const {
    if (link.index() < links.size() && links[link.index()].link == link) {
      return links[link.index()];
    }
    const auto found = std::ranges::lower_bound(links, link, {}, &LinkClass::link);
    return found != links.end() && found->link == link ? *found : LinkClass{link, link};
  }

  std::vector<LinkClass> links;  ///< In ascending id. Any other is a class by itself.
};

/// Sets of numbered items, each named by its lowest item.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t items) : parents_(items) {
    for (std::uint32_t item = 0; item < items; ++item) {
      parents_[item] = item;
    }
  }

  std::uint32_t root(std::uint32_t item) {
    while (parents_[item] != item) {
      item = parents_[item] = parents_[parents_[item]];
    }
    return item;
  }
  /// Returns whether they were apart.
  bool unite(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t first = root(a);
    const std::uint32_t second = root(b);
    parents_[std::max(first, second)] = std::min(first, second);
    return first != second;
  }
  /// All of its set must be taken out too.
  void take_out(std::uint32_t item) { parents_[item] = item; }

 private:
  std::vector<std::uint32_t> parents_;
};

}  // namespace rankcast::engine
