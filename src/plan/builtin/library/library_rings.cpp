#include "plan/builtin/library/library_rings.h"

#include <algorithm>
#include <map>

namespace rankcast::collectives {
namespace {

/// The indices within one node, in the order in which a ring passes them.
using Passage = std::vector<std::int32_t>;

/// Through a switch any order will do.
Passage passage_between(std::int32_t entry, std::int32_t exit, std::int32_t size) {
  Passage passage;
  for (std::int32_t step = 0; step < size; ++step) {
    if (const std::int32_t index = (entry + step) % size; index == entry || index != exit) {
      passage.push_back(index);
    }
  }
  if (exit != entry) {
    passage.push_back(exit);
  }
  return passage;
}

/// With an even size, the zigzags from all entries take each link of a full mesh once.
Passage zigzag(std::int32_t entry, std::int32_t size) {
  Passage passage;
  for (std::int32_t step = 0; step < size; ++step) {
    passage.push_back((entry + size + (step % 2 == 1 ? step / 2 + 1 : -step / 2)) % size);
  }
  return passage;
}

/// Cuts as many of a mesh's rings open as can each enter and leave at a NIC of their own.
class RingCutter {
 public:
  RingCutter(const MeshRings& mesh, std::int32_t gpus_per_nic)
      : rings_(mesh.rings), gpus_per_nic_(gpus_per_nic) {
    cut_next(0, 0);
  }

  std::vector<Passage> best;

 private:
  void cut_next(std::uint32_t entries, std::uint32_t exits) {
    best = chosen_.size() > best.size() ? chosen_ : best;
    if (chosen_.size() == rings_.size()) {
      return;
    }
    Passage passage = rings_[chosen_.size()];
    for (std::size_t turn = 0; turn < passage.size() && --effort_left_ > 0; ++turn) {
      const std::uint32_t entry = 1U << (passage.front() / gpus_per_nic_);
      const std::uint32_t exit = 1U << (passage.back() / gpus_per_nic_);
      if ((entries & entry) == 0 && (exits & exit) == 0 && best.size() < rings_.size()) {
        chosen_.push_back(passage);
        cut_next(entries | entry, exits | exit);
        chosen_.pop_back();
      }
      std::ranges::rotate(passage, passage.begin() + 1);
    }
  }

  const std::vector<Passage>& rings_;
  std::int32_t gpus_per_nic_;
  std::vector<Passage> chosen_;
  std::int64_t effort_left_ = 10'000;
};

class RingFinder {
 public:
  RingFinder(const GroupTopology& topology, std::uint32_t most, bool for_trees)
      : sizes_(topology.layout.node_sizes),
        nodes_(topology.nodes),
        for_trees_(for_trees),
        count_(sizes_.size() > 1 ? std::min<std::size_t>(most, nodes_.rails.size()) : most) {
    for (const auto& [size, mesh] : nodes_.meshes) {
      if (!mesh.rings.empty()) {
        passages_[size] = passages_through(mesh, static_cast<std::int32_t>(size));
        count_ = std::min(count_, passages_[size].size());
      }
    }
    count_ = sizes_.size() == 1 && passages_.empty() ? 1 : count_;
  }

  [[nodiscard]] LibraryRings run() const {
    LibraryRings rings{.share = share()};
    for (std::size_t ring = 0; ring < count_; ++ring) {
      std::vector<std::int32_t>& order = rings.orders.emplace_back();
      for (std::size_t node = 0; node < sizes_.size(); ++node) {
        const auto first = static_cast<std::int32_t>(order.size());
        for (const std::int32_t index : passage(ring, node)) {
          order.push_back(first + index);
        }
      }
    }
    return rings;
  }

 private:
  [[nodiscard]] std::vector<Passage> passages_through(const MeshRings& mesh,
                                                      std::int32_t size) const {
    if (sizes_.size() == 1) {
      return mesh.rings;
    }
    const std::int32_t gpus_per_nic = nodes_.rails.size() > 1 ? nodes_.rails[1] : size;
    if (!mesh.is_full || size % 2 == 1) {
      return RingCutter(mesh, gpus_per_nic).best;
    }
    std::vector<Passage> passages;
    for (std::int32_t entry = 0; entry < size; entry += gpus_per_nic) {
      passages.push_back(zigzag(entry, size));
    }
    return passages;
  }

  /// A ring enters a node on the rail on which it left the one before, so it changes between two
  /// rails, and to a third where an odd number of nodes closes.
  [[nodiscard]] std::int32_t rail_into(std::size_t ring, std::size_t node) const {
    node %= sizes_.size();
    const std::size_t shift = node % 2 == 0 && node > 0 && node + 1 == sizes_.size() ? 2 : node % 2;
    return nodes_.rails[(ring + (for_trees_ ? 0 : shift)) % std::max(count_, turning_rails())];
  }

  [[nodiscard]] std::size_t turning_rails() const {
    return std::min<std::size_t>(nodes_.rails.size(), 3);
  }

  [[nodiscard]] Passage passage(std::size_t ring, std::size_t node) const {
    const auto found = passages_.find(sizes_[node]);
    if (found == passages_.end()) {
      return passage_between(rail_into(ring, node), rail_into(ring, node + 1),
                             static_cast<std::int32_t>(sizes_[node]));
    }
    Passage passage = found->second[ring];
    if (node % 2 == 1 && !for_trees_) {
      std::ranges::reverse(passage);
    }
    return passage;
  }

  [[nodiscard]] Rate share() const {
    if (!nodes_.meshes.empty()) {
      // Across nodes, a ring through a full mesh has its links to itself.
      const MeshRings& mesh = nodes_.meshes.rbegin()->second;
      return sizes_.size() == 1 || (!mesh.is_full && !mesh.rings.empty()) ? mesh.share
                                                                          : Rate::max();
    }
    // Where each GPU is the exit of one ring, its link inside the node carries one fewer.
    const auto rings = static_cast<std::int64_t>(count_);
    return rings < 2 ? Rate::max()
                     : nodes_.bandwidth / (rings - (std::ranges::max(sizes_) == count_ ? 1 : 0));
  }

  const std::vector<std::uint32_t>& sizes_;
  const NodeTopology& nodes_;
  bool for_trees_;
  std::size_t count_;
  std::map<std::uint32_t, std::vector<Passage>> passages_;  ///< By size of node, through meshes.
};

}  // namespace

LibraryRings find_library_rings(const GroupTopology& topology, std::uint32_t most, bool for_trees) {
  return RingFinder(topology, most, for_trees).run();
}

}  // namespace rankcast::collectives
