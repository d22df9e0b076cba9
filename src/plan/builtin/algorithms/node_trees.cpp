#include <utility>

#include "plan/builtin/algorithms/binary_tree.h"
#include "plan/builtin/algorithms/phase.h"

// The library's tree all-reduce. The member at which a ring enters a node is that node's head, and
// one or both of the double binary trees join a ring's heads. Below a head, its node is a chain
// along the ring, or adds in its switch.

namespace rankcast::collectives {
namespace {

/// One tree, as one member sees it.
struct Vertex {
  Relatives relatives;
  Expr offset;  ///< Of the tree's share of the buffer.
};

class NodeTrees {
 public:
  NodeTrees(LaneBuilder& builder, const Phase& phase)
      : builder_(builder),
        phase_(phase),
        nodes_(phase.level->nodes),
        rings_(phase.level->rings),
        length_(phase.chunks / std::ssize(rings_) / nodes_.trees),
        node_(nodes_.node_of(rings_.front().place_of(phase.position()))),
        first_(nodes_.first_place_of(node_)),
        size_(nodes_.first_place_of(node_ + 1) - first_) {}

  /// A lane has at most one peer each way, so that it is a thread block of any runtime.
  void write_with_chains() {
    constexpr std::uint32_t most_children = 3;
    const std::vector<Vertex> vertices = own_vertices();
    LaneBuilder::Mark ready;
    const auto branches = static_cast<std::uint32_t>(vertices.size()) * 2 * most_children;
    builder_.fork(branches, [&](LaneBuilder& lane, std::uint32_t branch) {
      const Vertex& vertex = vertices[branch / most_children / 2];
      const std::uint32_t child = branch % most_children;
      branch / most_children % 2 == 0 ? pass_up(lane, vertex, child, ready)
                                      : pass_down(lane, vertex, child, ready);
    });
  }

  void write_with_switches() {
    const auto entered = builder_.new_semaphore(phase_.semaphore_family);
    const auto finished = builder_.new_semaphore(phase_.semaphore_family);
    for (const RingOrder& ring : rings_) {
      builder_.add(plan::signal_peer(ring.position_at(first_), entered));
    }
    if (const std::vector<Vertex> vertices = own_vertices(); !vertices.empty()) {
      builder_.add(plan::wait_for(entered, size_));
      run_head(vertices);
      builder_.repeat(size_, [&](const Expr& index) {
        builder_.add(plan::signal_peer(rings_.front().position_at(first_ + index), finished));
      });
    }
    builder_.add(plan::wait_for(finished, std::ssize(rings_)));
  }

 private:
  std::vector<Vertex> own_vertices() {
    std::vector<Vertex> vertices;
    for (std::uint32_t number = 0; number < rings_.size() * nodes_.trees; ++number) {
      const RingOrder& ring = rings_[number / nodes_.trees];
      const Expr place = ring.place_of(phase_.position());
      const auto link = [&](const Expr& at) { return phase_.link(ring.position_at(at), number); };
      Vertex vertex{.offset = number * length_};
      if (!builder_.less(first_, place)) {
        vertex.relatives = BinaryTree(nodes_.count, number % nodes_.trees)
                               .relatives(builder_, node_, [&](const Expr& node) {
                                 return link(nodes_.first_place_of(node));
                               });
      } else if (nodes_.through_switch) {
        continue;
      } else {
        vertex.relatives.parent = link(place - 1);
      }
      if (!nodes_.through_switch && builder_.less(place + 1, first_ + size_)) {
        vertex.relatives.children.insert(vertex.relatives.children.begin(), link(place + 1));
      }
      vertices.push_back(std::move(vertex));
    }
    return vertices;
  }

  /// Adds one child's data to the sum, and after the last sends that on.
  void pass_up(LaneBuilder& lane, const Vertex& vertex, std::size_t child,
               LaneBuilder::Mark& ready) const {
    const auto& [parent, children] = vertex.relatives;
    const plan::Operand own = phase_.source.at(vertex.offset);
    const plan::Operand sum = phase_.destination.at(vertex.offset);
    if (child == 0 && children.empty()) {
      lane.copy(own, parent.value_or(sum), length_);
    } else if (child < children.size()) {
      lane.wait_for(child == 0 ? LaneBuilder::Mark() : ready);
      lane.move({children[child], child == 0 ? own : sum},
                {child + 1 == children.size() ? parent.value_or(sum) : sum}, length_);
      ready = {lane.mark().back()};
    }
  }

  /// The children in other nodes come first, since their way is longer.
  void pass_down(LaneBuilder& lane, const Vertex& vertex, std::size_t turn,
                 LaneBuilder::Mark& ready) const {
    const auto& [parent, children] = vertex.relatives;
    const plan::Operand result = phase_.destination.at(vertex.offset);
    if (turn == 0 && parent) {
      children.empty() ? lane.copy(*parent, result, length_)
                       : lane.move({*parent}, {result, children.back()}, length_);
      ready = {lane.mark().back()};
    } else if (turn < children.size()) {
      lane.wait_for(ready);
      lane.copy(result, children[children.size() - 1 - turn], length_);
    }
  }

  /// For each tree, four lanes pass tiles on: from the switch, up, down, and into the switch.
  void run_head(const std::vector<Vertex>& vertices) {
    constexpr std::uint32_t stages = 4;
    std::vector<std::int64_t> semaphores(2 * vertices.size());
    for (std::int64_t& semaphore : semaphores) {
      semaphore = builder_.new_semaphore(phase_.semaphore_family);
    }
    const auto branches = static_cast<std::uint32_t>(vertices.size()) * stages;
    builder_.fork(branches, [&](LaneBuilder& lane, std::uint32_t branch) {
      const std::size_t tree = branch / stages;
      lane.repeat(
          phase_.tiles,
          [&](const Expr& tile) {
            pass_tile(lane, vertices[tree], branch % stages, tile, semaphores[2 * tree],
                      semaphores[2 * tree + 1]);
          },
          /*is_feed_forward=*/true);
    });
  }

  void pass_tile(LaneBuilder& lane, const Vertex& vertex, std::uint32_t stage, const Expr& tile,
                 std::int64_t summed, std::int64_t complete) const {
    const auto& [parent, children] = vertex.relatives;
    const std::int64_t length = length_ / phase_.tiles;
    const Expr offset = vertex.offset + tile * length;
    const plan::Operand sum = phase_.destination.at(offset);
    std::vector<plan::Operand> with_children = children;
    with_children.push_back(sum);
    if (stage == 0) {
      lane.copy(plan::at_members(phase_.level->member_set, phase_.source.at(offset)), sum, length);
      lane.add(plan::signal_here(summed));
    } else if (stage == 1) {
      lane.add(plan::wait_for(summed));
      lane.move(with_children, parent ? std::vector{*parent} : with_children, length);
      if (!parent) {
        lane.add(plan::signal_here(complete));
      }
    } else if (stage == 2 && parent) {
      lane.move({*parent}, with_children, length);
      lane.add(plan::signal_here(complete));
    } else if (stage == 3) {
      lane.add(plan::wait_for(complete));
      lane.copy(sum, plan::at_members(phase_.level->member_set, sum), length);
    }
  }

  LaneBuilder& builder_;
  const Phase& phase_;
  const LevelNodes& nodes_;
  const std::vector<RingOrder>& rings_;
  std::int64_t length_;  ///< Of one tree's share.
  Expr node_;
  Expr first_;  ///< The first place of the member's node.
  Expr size_;
};

}  // namespace

void add_node_trees(LaneBuilder& builder, const Phase& phase) {
  NodeTrees trees(builder, phase);
  phase.level->nodes.through_switch ? trees.write_with_switches() : trees.write_with_chains();
}

}  // namespace rankcast::collectives
