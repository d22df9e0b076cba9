#include "engine/fast/pairs/shifts.h"

#include <tuple>
#include <vector>

#include "cluster/adjacency.h"
#include "plan/outline.h"

namespace rankcast::engine {
namespace {

constexpr std::uint32_t unreached = 0xffff'ffff;

/// Extends shifts of the GPUs to the switches and links.
class ShiftChecker {
 public:
  ShiftChecker(const Cluster& cluster, std::span<const GpuId> members)
      : cluster_(cluster),
        leaving_(cluster, Adjacency::Side::leaving),
        members_(members.size()),
        tier_(cluster.devices.size(), unreached),
        link_sets_(cluster.links.size()) {
    for (const GpuId gpu : members) {
      by_tier_.push_back(cluster.gpu(gpu).device);
      tier_[by_tier_.back().index()] = 0;
    }
    for (std::size_t next = 0; next < by_tier_.size(); ++next) {
      for (const Arc& arc : leaving_.of(by_tier_[next])) {
        if (tier_[arc.other.index()] == unreached) {
          tier_[arc.other.index()] = tier_[by_tier_[next].index()] + 1;
          by_tier_.push_back(arc.other);
        }
      }
    }
  }

  /// Adds 1 to the digit of this size and weight. Returns whether that is a symmetry.
  bool add_shift(std::uint32_t size, std::uint32_t stride) {
    image_.assign(tier_.size(), DeviceId());
    for (std::uint32_t member = 0; member < members_; ++member) {
      const bool wraps = member / stride % size == size - 1;
      image_[by_tier_[member].index()] = by_tier_[member + stride - (wraps ? size * stride : 0)];
    }
    std::vector<bool> is_image(tier_.size());
    for (const DeviceId device : by_tier_) {
      const DeviceId image = image_[device.index()];
      if (!image.valid() || is_image[image.index()] || !map_links_of(device, image)) {
        return false;
      }
      is_image[image.index()] = true;
    }
    return true;
  }

  std::vector<PairClasses::LinkClass> link_classes() {
    std::vector<PairClasses::LinkClass> classes(cluster_.links.size(), {.size = 0});
    for (std::uint32_t link = 0; link < classes.size(); ++link) {
      classes[link].link = LinkId(link);
      classes[link].twin = LinkId(link_sets_.root(link));
      ++classes[link_sets_.root(link)].size;
    }
    for (PairClasses::LinkClass& link : classes) {
      link.size = classes[link.twin.index()].size;
    }
    return classes;
  }

 private:
  /// The devices above two that correspond are taken to correspond in their order.
  bool map_links_of(DeviceId device, DeviceId image) {
    const std::span<const Arc> arcs = leaving_.of(device);
    const std::span<const Arc> image_arcs = leaving_.of(image);
    const auto leads_up = [&](const Arc& arc) {
      return tier_[arc.other.index()] > tier_[device.index()];
    };
    auto above = image_arcs.begin();
    for (const Arc& arc : arcs) {
      if (leads_up(arc)) {
        above = std::find_if(above, image_arcs.end(), leads_up);
        if (above == image_arcs.end()) {
          return false;
        }
        DeviceId& other_image = image_[arc.other.index()];
        other_image = other_image.valid() ? other_image : above->other;
        ++above;
      }
    }
    return arcs.size() == image_arcs.size() && kind_of(device) == kind_of(image) &&
           std::ranges::all_of(arcs, [&](const Arc& arc) { return map_link(arc, image); });
  }

  bool map_link(const Arc& arc, DeviceId image) {
    const auto images = leaving_.between(image, image_[arc.other.index()]);
    if (images.size() != 1 || figures_of(arc.link) != figures_of(images.front().link)) {
      return false;
    }
    link_sets_.unite(arc.link.index(), images.front().link.index());
    return true;
  }

  [[nodiscard]] DeviceKind kind_of(DeviceId device) const {
    return cluster_.devices[device.index()].kind;
  }
  [[nodiscard]] std::tuple<Rate, Time, bool> figures_of(LinkId id) const {
    const Link& link = cluster_.links[id.index()];
    return {link.bandwidth, link.latency, link.never_full};
  }

  const Cluster& cluster_;
  Adjacency leaving_;
  std::size_t members_;
  std::vector<std::uint32_t> tier_;  ///< By device: its hops from a GPU.
  std::vector<DeviceId> by_tier_;    ///< The members' GPUs come first.
  std::vector<DeviceId> image_;      ///< By device, under the present shift.
  DisjointSets link_sets_;
};

/// A grid's routes break ties by direction along an axis, so a digit must be a whole ring.
bool keeps_directions(const Cluster& cluster, std::span<const GpuId> members,
                      std::span<const std::uint32_t> digits) {
  std::uint32_t stride = 1;
  std::uint32_t digit_stride = 1;
  auto digit = digits.begin();
  for (const Axis axis : cluster.grid) {
    for (; digit != digits.end() && digit_stride < stride; ++digit) {
      digit_stride *= *digit;
    }
    const bool is_ring = axis.kind == Axis::Kind::ring && axis.size > 2;
    if (digit_stride != stride || (is_ring && (digit == digits.end() || *digit != axis.size))) {
      return false;
    }
    stride *= axis.size;
  }
  return cluster.grid.empty() || std::ranges::is_sorted(members);
}

}  // namespace

std::optional<PairClasses> classify_by_shifts(const Cluster& cluster,
                                              std::span<const GpuId> members,
                                              std::span<const std::uint32_t> digits) {
  if (digits.empty() || members.size() != cluster.gpus.size() ||
      !keeps_directions(cluster, members, digits)) {
    return std::nullopt;
  }
  ShiftChecker checker(cluster, members);
  std::uint32_t stride = 1;
  for (const std::uint32_t size : digits) {
    if (!checker.add_shift(size, stride)) {
      return std::nullopt;
    }
    stride *= size;
  }
  return PairClasses{plan::quotient_of_shifts(digits), checker.link_classes()};
}

}  // namespace rankcast::engine
