#include <optional>

#include "plan/builtin/algorithms/binary_tree.h"
#include "plan/builtin/algorithms/phase.h"

// The double binary tree of Sanders, Speck and Träff. Each of two trees carries half of the data,
// and all but one inner vertex of either is a leaf of the other, so no member sends or receives
// more than the buffer in each direction of the tree.

namespace rankcast::collectives {
namespace {

/// In a rooted collective the trees span the other members, and the root is above both tops. Of an
/// odd number one would have children in both trees, so it stands between the root and the tops.
Relatives relatives_below_root(LaneBuilder& builder, const Phase& phase, std::uint32_t which) {
  const bool has_relay = phase.size() > 2 && phase.size() % 2 == 0;
  const std::int64_t vertices = phase.size() - (has_relay ? 2 : 1);
  const BinaryTree tree(vertices, which);
  const auto link = [&](const Expr& vertex) {
    return phase.link((vertex + (phase.root + 1)) % phase.size(), which);
  };
  const Expr vertex = phase.behind(phase.root + 1);
  if (builder.equal(phase.position(), phase.root)) {
    return {std::nullopt, {link(has_relay ? vertices : tree.top())}};
  }
  if (!builder.less(vertex, vertices)) {
    return {phase.link(phase.root, which), {link(tree.top())}};
  }
  Relatives relatives = tree.relatives(builder, vertex, link);
  relatives.parent = relatives.parent.value_or(link(vertices));
  return relatives;
}

Relatives relatives_in(LaneBuilder& builder, const Phase& phase, std::uint32_t tree) {
  if (phase.collective != Collective::all_reduce) {
    return relatives_below_root(builder, phase, tree);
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

  /// Both at once, so that each gets half of a link, as it does from its parent in the other tree.
  void feed_children(LaneBuilder& builder, const Region& data) const {
    if (!relatives_.children.empty()) {
      builder.move({data}, relatives_.children, length_);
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
  constexpr std::uint32_t trees = 2;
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
