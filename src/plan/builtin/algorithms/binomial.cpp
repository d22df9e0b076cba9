#include <algorithm>
#include <optional>
#include <ranges>

#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

/// Counted from the root, a member's parent is its number without the lowest digit that is not
/// zero, and its subtree is a run of consecutive numbers.
class BinomialTree {
 public:
  /// Only a broadcast or a reduction may have a radix above 2.
  BinomialTree(LaneBuilder& builder, const Phase& phase, std::int64_t radix)
      : builder_(builder), phase_(phase), number_(phase.behind(phase.root)), reach_(phase.size()) {
    for (std::int64_t distance = 1; distance < phase.size(); distance *= radix) {
      if (const Expr from_parent = number_ % (distance * radix); builder.less(0, from_parent)) {
        parent_ = phase.link(phase.behind(from_parent));
        reach_ = distance;
        break;
      }
      for (std::int64_t digit = 1;
           digit < radix && builder.less(number_ + digit * distance, phase.size()); ++digit) {
        children_.push_back(digit * distance);
      }
    }
  }

  void broadcast() {
    if (parent_) {
      builder_.copy(*parent_, phase_.destination, phase_.chunks);
    }
    for (const auto distance : children_ | std::views::reverse) {
      builder_.copy(parent_ ? phase_.destination : phase_.source, child(distance), phase_.chunks);
    }
    if (!parent_) {
      copy_own_part(builder_, phase_, phase_.source, phase_.destination);
    }
  }

  void reduce() {
    Region current = phase_.source;
    if (!children_.empty()) {
      const Region sum = parent_ ? builder_.new_scratch(phase_.chunks) : phase_.destination;
      for (const auto distance : children_) {
        builder_.move({child(distance), current}, {sum}, phase_.chunks);
        current = sum;
      }
    }
    if (parent_) {
      builder_.copy(current, *parent_, phase_.chunks);
    }
  }

  void gather() {
    if (parent_ && children_.empty()) {
      return builder_.copy(phase_.source, *parent_, phase_.chunks);
    }
    const Region subtree = builder_.new_scratch(reach_ * phase_.chunks);
    builder_.copy(phase_.source, subtree, phase_.chunks);
    for (const auto distance : children_) {
      builder_.copy(child(distance), subtree.at(distance * phase_.chunks), below(distance));
    }
    if (parent_) {
      builder_.copy(subtree, *parent_, subtree_chunks(number_, reach_));
    } else {
      copy_rotated(builder_, phase_, subtree, phase_.destination,
                   (phase_.size() - phase_.root) % phase_.size());
    }
  }

  void scatter() {
    if (parent_ && children_.empty()) {
      return builder_.copy(*parent_, phase_.destination, phase_.chunks);
    }
    const Region subtree = builder_.new_scratch(reach_ * phase_.chunks);
    if (parent_) {
      builder_.copy(*parent_, subtree, subtree_chunks(number_, reach_));
    } else {
      copy_rotated(builder_, phase_, phase_.source, subtree, phase_.root);
    }
    for (const auto distance : children_ | std::views::reverse) {
      builder_.copy(subtree.at(distance * phase_.chunks), child(distance), below(distance));
    }
    builder_.copy(subtree, phase_.destination, phase_.chunks);
  }

 private:
  [[nodiscard]] plan::Operand child(std::int64_t distance) const {
    return phase_.link(phase_.ahead(distance));
  }

  [[nodiscard]] Expr subtree_chunks(const Expr& number, std::int64_t reach) const {
    return minimum(reach, phase_.size() - number) * phase_.chunks;
  }

  [[nodiscard]] Expr below(std::int64_t distance) const {
    return subtree_chunks(number_ + distance, distance);
  }

  LaneBuilder& builder_;
  const Phase& phase_;
  Expr number_;
  std::int64_t reach_;  ///< The most members that the subtree can have.
  std::optional<plan::Operand> parent_;
  std::vector<std::int64_t> children_;  ///< Their distances, nearest first.
};

}  // namespace

void add_binomial(LaneBuilder& builder, const Phase& phase) {
  const bool may_be_wide =
      phase.collective == Collective::broadcast || phase.collective == Collective::reduce;
  BinomialTree tree(builder, phase, 1 + std::max<std::int64_t>(may_be_wide ? phase.window : 1, 1));
  switch (phase.collective) {
    case Collective::broadcast:
      return tree.broadcast();
    case Collective::reduce:
      return tree.reduce();
    case Collective::gather:
      return tree.gather();
    default:
      return tree.scatter();
  }
}

}  // namespace rankcast::collectives
