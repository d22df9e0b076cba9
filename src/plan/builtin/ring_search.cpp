#include "plan/builtin/ring_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rankcast::collectives {
namespace {

class RingSearch {
 public:
  /// Each ring takes `unit` of its links' bandwidth.
  RingSearch(const std::vector<std::vector<Rate>>& bandwidths, Rate unit) {
    for (const auto& row : bandwidths) {
      auto& free = room_.emplace_back();
      for (const Rate bandwidth : row) {
        free.push_back(std::llround(static_cast<double>(bandwidth.count()) /
                                    static_cast<double>(unit.count())));
      }
      most_ = std::min(most_, static_cast<std::size_t>(std::reduce(free.begin(), free.end())));
    }
  }

  [[nodiscard]] bool fills_links() const { return best_.size() == most_; }

  std::vector<std::vector<std::int32_t>> run() {
    start_ring();
    return best_;
  }

 private:
  void start_ring() {
    if (rings_.size() > best_.size()) {
      best_ = rings_;
    }
    rings_.push_back({0});
    extend(1);
    rings_.pop_back();
  }

  void extend(std::uint32_t visited) {
    const auto from = static_cast<std::size_t>(rings_.back().back());
    const bool closes = rings_.back().size() == room_.size();
    for (std::size_t to = 0; to < (closes ? 1 : room_.size()); ++to) {
      if (best_.size() == most_ || --effort_left_ < 0) {
        return;
      }
      if (room_[from][to] == 0 || (!closes && ((visited >> to) & 1U) != 0)) {
        continue;
      }
      --room_[from][to];
      if (closes) {
        start_ring();
      } else {
        rings_.back().push_back(static_cast<std::int32_t>(to));
        extend(visited | 1U << to);
        rings_.back().pop_back();
      }
      ++room_[from][to];
    }
  }

  std::vector<std::vector<std::int64_t>> room_;  ///< The rings that each link can still take.
  std::size_t most_ = 16;
  std::int64_t effort_left_ = 100'000;
  std::vector<std::vector<std::int32_t>> rings_;
  std::vector<std::vector<std::int32_t>> best_;
};

}  // namespace

MeshRings search_rings(const std::vector<std::vector<Rate>>& bandwidths) {
  MeshRings mesh;
  std::size_t links = 0;
  for (const auto& row : bandwidths) {
    for (const Rate bandwidth : row) {
      mesh.share = bandwidth > Rate() ? std::min(mesh.share, bandwidth) : mesh.share;
      links += bandwidth > Rate() ? 1 : 0;
    }
  }
  mesh.is_full = links == bandwidths.size() * (bandwidths.size() - 1);
  RingSearch whole(bandwidths, mesh.share);
  mesh.rings = whole.run();
  if (!whole.fills_links() && mesh.share > Rate(1)) {
    // Four or six fully connected GPUs have no such packing, but one with two rings on each link.
    if (auto halves = RingSearch(bandwidths, mesh.share / 2).run();
        halves.size() > 2 * mesh.rings.size()) {
      mesh.rings = std::move(halves);
      mesh.share = mesh.share / 2;
    }
  }
  return mesh;
}

}  // namespace rankcast::collectives
