#include <optional>
#include <ranges>

#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

/// Counted from the root, a member's parent is its number without the lowest set bit, and its
/// subtree is a run of consecutive numbers.
class BinomialTree {
 public:
  BinomialTree(Strand& strand, const Phase& phase)
      : strand_(strand), phase_(phase), number_(phase.behind(phase.root)), reach_(phase.size()) {
    for (std::int64_t distance = 1; distance < phase.size(); distance *= 2) {
      if (strand.less(0, number_ & distance)) {
        parent_ = phase.link(phase.behind(distance));
        reach_ = distance;
        break;
      }
      if (strand.less(number_ + distance, phase.size())) {
        children_.push_back(distance);
      }
    }
  }

  void broadcast() {
    if (parent_) {
      strand_.copy(*parent_, phase_.destination, phase_.chunks);
    }
    for (const auto distance : children_ | std::views::reverse) {
      strand_.copy(parent_ ? phase_.destination : phase_.source, child(distance), phase_.chunks);
    }
    if (!parent_) {
      copy_own_part(strand_, phase_, phase_.source, phase_.destination);
    }
  }

  void reduce() {
    Region current = phase_.source;
    if (!children_.empty()) {
      const Region sum = parent_ ? strand_.new_scratch(phase_.chunks) : phase_.destination;
      for (const auto distance : children_) {
        strand_.move({child(distance), current}, {sum}, phase_.chunks);
        current = sum;
      }
    }
    if (parent_) {
      strand_.copy(current, *parent_, phase_.chunks);
    }
  }

  void gather() {
    if (parent_ && children_.empty()) {
      return strand_.copy(phase_.source, *parent_, phase_.chunks);
    }
    const Region subtree = strand_.new_scratch(reach_ * phase_.chunks);
    strand_.copy(phase_.source, subtree, phase_.chunks);
    for (const auto distance : children_) {
      strand_.copy(child(distance), subtree.at(distance * phase_.chunks), below(distance));
    }
    if (parent_) {
      strand_.copy(subtree, *parent_, subtree_chunks(number_, reach_));
    } else {
      copy_rotated(strand_, phase_, subtree, phase_.destination,
                   (phase_.size() - phase_.root) % phase_.size());
    }
  }

  void scatter() {
    if (parent_ && children_.empty()) {
      return strand_.copy(*parent_, phase_.destination, phase_.chunks);
    }
    const Region subtree = strand_.new_scratch(reach_ * phase_.chunks);
    if (parent_) {
      strand_.copy(*parent_, subtree, subtree_chunks(number_, reach_));
    } else {
      copy_rotated(strand_, phase_, phase_.source, subtree, phase_.root);
    }
    for (const auto distance : children_ | std::views::reverse) {
      strand_.copy(subtree.at(distance * phase_.chunks), child(distance), below(distance));
    }
    strand_.copy(subtree, phase_.destination, phase_.chunks);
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

  Strand& strand_;
  const Phase& phase_;
  Expr number_;
  std::int64_t reach_;  ///< The most members that the subtree can have.
  std::optional<plan::Operand> parent_;
  std::vector<std::int64_t> children_;  ///< Their distances, nearest first.
};

}  // namespace

void add_binomial(Strand& strand, const Phase& phase) {
  BinomialTree tree(strand, phase);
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
