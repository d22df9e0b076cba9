#include <optional>

#include "plan/builtin/algorithms/phase.h"

// The double binary tree of Sanders, Speck and Träff. Each of two trees carries half of the data,
// and all but one inner vertex of either is a leaf of the other, so no member sends or receives
// more than the buffer in each direction of the tree.

namespace rankcast::collectives {
namespace {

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

/// In a rooted collective the trees span the other members, and the root is above both tops.
Relatives relatives_below_root(LaneBuilder& builder, const Phase& phase, std::uint32_t which) {
  const BinaryTree tree(phase.size() - 1, which);
  const auto link = [&](const Expr& vertex) {
    return phase.link((vertex + (phase.root + 1)) % phase.size(), which);
  };
  if (builder.equal(phase.position(), phase.root)) {
    return {std::nullopt, {link(tree.top())}};
  }
  Relatives relatives = tree.relatives(builder, phase.behind(phase.root + 1), link);
  relatives.parent = relatives.parent.value_or(phase.link(phase.root, which));
  return relatives;
}

/// Each node is a chain, which starts at its GPU on the tree's rail. The trees join those GPUs.
Relatives relatives_on_rail(LaneBuilder& builder, const Phase& phase, std::uint32_t tree) {
  const Rails& rails = phase.level->rails;
  const RingOrder& order = phase.level->rings.front();
  const std::int64_t rail = tree / 2;
  const Expr place = order.place_of(phase.position());
  const Expr node = rails.node_of(place);
  const Expr first = rails.first_place_of(node);
  const Expr size = rails.first_place_of(node + 1) - first;
  const Expr depth = (place - first - rail) % size;
  const auto link = [&](const Expr& other) { return phase.link(order.position_at(other), tree); };
  Relatives relatives;
  if (builder.less(0, depth)) {
    relatives.parent = link(first + (place - first - 1) % size);
  } else {
    relatives = BinaryTree(rails.nodes, tree % 2).relatives(builder, node, [&](const Expr& other) {
      return link(rails.first_place_of(other) + rail);
    });
  }
  if (builder.less(depth + 1, size)) {
    relatives.children.push_back(link(first + (place - first + 1) % size));
  }
  return relatives;
}

Relatives relatives_in(LaneBuilder& builder, const Phase& phase, std::uint32_t tree) {
  if (phase.collective != Collective::all_reduce) {
    return relatives_below_root(builder, phase, tree);
  }
  if (phase.level->rails.nodes > 0) {
    return relatives_on_rail(builder, phase, tree);
  }
  const auto link = [&](const Expr& position) { return phase.link(position, tree); };
  return BinaryTree(phase.size(), tree).relatives(builder, phase.position(), link);
}

/// One tree's share of the buffer, sent tile by tile.
class TreeShare {
 public:
  TreeShare(const Phase& phase, std::uint32_t tree, std::uint32_t trees, Relatives relatives)
      : phase_(phase),
        relatives_(std::move(relatives)),
        start_(tree * phase.chunks / trees),
        length_(phase.chunks / trees / phase.tiles) {}

  void send_up(LaneBuilder& builder, bool and_back_down) const {
    builder.repeat(phase_.tiles, [&](const Expr& tile) {
      auto sources = relatives_.children;
      sources.push_back(phase_.source.at(offset(tile)));
      const Region result = phase_.destination.at(offset(tile));
      builder.move(sources, {relatives_.parent.value_or(result)}, length_);
      if (and_back_down && !relatives_.parent) {
        feed_children(builder, result);
      }
    });
  }

  void send_down(LaneBuilder& builder) const {
    builder.repeat(phase_.tiles, [&](const Expr& tile) {
      const Region result = phase_.destination.at(offset(tile));
      if (relatives_.parent) {
        builder.copy(*relatives_.parent, result, length_);
        feed_children(builder, result);
      } else if (phase_.own_part_placed) {
        feed_children(builder, result);
      } else {
        builder.move({phase_.source.at(offset(tile))}, {result, relatives_.children[0]}, length_);
      }
    });
  }

 private:
  [[nodiscard]] Expr offset(const Expr& tile) const { return start_ + tile * length_; }

  void feed_children(LaneBuilder& builder, const Region& data) const {
    for (const auto& child : relatives_.children) {
      builder.copy(data, child, length_);
    }
  }

  const Phase& phase_;
  Relatives relatives_;
  std::int64_t start_;
  std::int64_t length_;
};

}  // namespace

void add_tree(LaneBuilder& builder, const Phase& phase) {
  const bool both_ways = phase.collective == Collective::all_reduce;
  const auto trees = static_cast<std::uint32_t>(2 * phase.level->rails.count);
  builder.fork(both_ways ? 2 * trees : trees, [&](LaneBuilder& lane, std::uint32_t branch) {
    const auto tree = branch % trees;
    auto relatives = relatives_in(lane, phase, tree);
    const bool has_parent = relatives.parent.has_value();
    const TreeShare share(phase, tree, trees, std::move(relatives));
    if (phase.collective != Collective::broadcast && branch < trees) {
      share.send_up(lane, both_ways);
    } else if (has_parent || !both_ways) {
      share.send_down(lane);
    }
  });
}

}  // namespace rankcast::collectives
