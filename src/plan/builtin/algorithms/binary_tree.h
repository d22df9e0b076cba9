#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "plan/builtin/algorithms/lane_builder.h"

namespace rankcast::collectives {

struct Relatives {
  std::optional<plan::Operand> parent;
  std::vector<plan::Operand> children;
};

/// One of the two trees over the vertices 0 to size - 1. In the first, vertex 0 is the top, the
/// odd ones are leaves, and a vertex's height is its number of trailing zeros. The second is its
/// mirror image, or for an odd size its shift by one.
class BinaryTree {
 public:
  BinaryTree(std::int64_t size, std::uint32_t which) : size_(size), which_(which) {}

  [[nodiscard]] Expr top() const { return vertex_of(0); }

  [[nodiscard]] Relatives relatives(LaneBuilder& builder, const Expr& vertex,
                                    const std::function<plan::Operand(const Expr&)>& link) const {
    const Expr label = which_ == 0 ? vertex : (size_ % 2 == 0 ? -1 - vertex : vertex - 1) % size_;
    Relatives found;
    Expr bit = label & (0 - label);
    if (builder.less(0, label)) {
      const Expr inward = (label ^ bit) + (2 * bit - (label & (2 * bit)));
      found.parent = link(vertex_of(builder.less(inward, size_) ? inward : label ^ bit));
      if (builder.less(1, bit)) {
        found.children.push_back(link(vertex_of(label - bit / 2)));
      }
    }
    if (!builder.equal(bit, 1) && builder.less(label + 1, size_)) {
      found.children.push_back(link(vertex_of(label + upper_child_distance(builder, label, bit))));
    }
    return found;
  }

 private:
  [[nodiscard]] Expr vertex_of(const Expr& label) const {
    return which_ == 0 ? label : (size_ % 2 == 0 ? -1 - label : label + 1) % size_;
  }

  /// Half the vertex's lowest bit, unless the end of the range cuts that child off.
  [[nodiscard]] Expr upper_child_distance(LaneBuilder& builder, const Expr& label,
                                          const Expr& bit) const {
    if (builder.less(0, bit) && builder.less(label + bit / 2, size_)) {
      return bit / 2;
    }
    std::int64_t distance = 1;
    while (builder.less(label + 2 * distance, size_)) {
      distance *= 2;
    }
    return distance;
  }

  std::int64_t size_;
  std::uint32_t which_;
};

}  // namespace rankcast::collectives
