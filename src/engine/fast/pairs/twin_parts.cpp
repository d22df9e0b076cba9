// A *part* starts as a node's GPUs. In each round every part takes in the devices next to it, and
// parts that meet merge. Two parts of one parent are twins if they are wired alike, inside and to
// the same devices outside. Exchanging them is then a symmetry of the cluster.

#include "engine/fast/pairs/twin_parts.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rankcast::engine {
namespace {

constexpr std::uint32_t unplaced = 0xffff'ffff;

/// A grid's routes follow its axes instead. Elsewhere each node's GPUs must lie together.
bool routes_follow_wiring(const Cluster& cluster) {
  if (cluster.grid.empty()) {
    return std::ranges::is_sorted(cluster.gpus, {}, &Gpu::node);
  }
  return cluster.grid.size() == 1 && cluster.grid[0].kind == Axis::Kind::network_switch;
}

}  // namespace

class TwinParts::Search {
 public:
  Search(TwinParts& owner, std::span<const GpuId> members, std::size_t most_classes)
      : owner_(owner),
        cluster_(owner.cluster_),
        place_of_(owner.place_of_device_),
        members_(members),
        most_classes_(most_classes) {}
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  ~Search() {
    for (const Part& part : parts_) {
      for (const DeviceId device : part.own) {
        place_of_[device.index()] = unplaced;
      }
    }
    for (const LinkId link : united_links_) {
      owner_.link_sets_.take_out(link.index());
    }
  }

  std::optional<PairClasses> run() {
    add_first_parts();
    for (std::size_t first = 0; parts_.size() - first > 1;) {
      grow(std::exchange(first, parts_.size()));
    }
    lay_out(parts_.back());
    for (std::uint32_t member = 0; member < members_.size(); ++member) {
      places_[place_of(members_[member])].member = member;
    }
    for (const Orbit orbit : find_orbits(parts_.back(), 1)) {
      places_[orbit.place].member_class = static_cast<std::uint32_t>(found_.members.size());
      found_.members.push_back(places_[orbit.place].member);
    }
    if (found_.pairs.size() > most_classes_) {
      return std::nullopt;
    }
    for (const GpuId gpu : members_) {
      found_.class_of_member.push_back(places_[places_[place_of(gpu)].twin].member_class);
    }
    std::ranges::sort(found_.pairs, {}, &PairClasses::Pair::ends);
    list_link_classes();
    return std::move(found_);
  }

 private:
  struct Part {
    std::vector<std::uint32_t> children;
    std::vector<DeviceId> own;  ///< What it took in beyond its children.
    std::uint32_t begin = 0;    ///< Its devices have the places from here to `end`.
    std::uint32_t end = 0;
  };
  struct Place {
    DeviceId device;
    std::uint32_t twin = 0;
    bool begins_part = false;
    std::uint32_t member = unplaced;
    std::uint32_t member_class = 0;
  };
  /// A member's place, and how many members of a part are symmetric to it.
  struct Orbit {
    std::uint32_t place = 0;
    std::int64_t size = 0;
  };
  struct Twins {
    std::vector<const Part*> parts;
    std::vector<LinkId> links;  ///< Of the first.
  };

  [[nodiscard]] std::uint32_t place_of(GpuId gpu) const {
    return place_of_[cluster_.gpu(gpu).device.index()];
  }

  // Until lay_out, place_of_ holds the part that owns a device.

  void add_first_parts() {
    const std::vector<Gpu>& gpus = cluster_.gpus;
    for (const GpuId member : members_) {
      if (place_of(member) != unplaced) {
        continue;
      }
      auto node = std::span(gpus).subspan(member.index(), 1);
      if (cluster_.grid.empty()) {
        node = std::ranges::equal_range(gpus, node.front().node, {}, &Gpu::node);
      }
      Part& part = parts_.emplace_back();
      for (const Gpu& gpu : node) {
        part.own.push_back(gpu.device);
        place_of_[gpu.device.index()] = static_cast<std::uint32_t>(parts_.size() - 1);
      }
    }
  }

  /// Gives a parent to each part from `first` on.
  void grow(std::size_t first) {
    const auto count = static_cast<std::uint32_t>(parts_.size() - first);
    DisjointSets merged(count);
    std::vector<DeviceId> taken;
    bool has_grown = false;
    const auto meet = [&](std::uint32_t part, const Arc& arc) {
      std::uint32_t& owner = place_of_[arc.other.index()];
      if (owner == unplaced) {
        owner = part + first;
        taken.push_back(arc.other);
        has_grown = true;
      } else if (owner >= first) {
        has_grown = merged.unite(part, owner - first) || has_grown;
      }
    };
    for (std::uint32_t part = 0; part < count; ++part) {
      for (const DeviceId device : parts_[first + part].own) {
        std::ranges::for_each(owner_.leaving_.of(device), [&](const Arc& arc) { meet(part, arc); });
        std::ranges::for_each(owner_.entering_.of(device),
                              [&](const Arc& arc) { meet(part, arc); });
      }
    }
    std::vector<std::uint32_t> parent(count);
    for (std::uint32_t part = 0; part < count; ++part) {
      const std::uint32_t root = has_grown ? merged.root(part) : 0;
      if (root == part) {
        parts_.emplace_back();
      }
      parent[part] = root == part ? static_cast<std::uint32_t>(parts_.size() - 1) : parent[root];
      parts_[parent[part]].children.push_back(first + part);
    }
    std::ranges::sort(taken);
    for (const DeviceId device : taken) {
      std::uint32_t& owner = place_of_[device.index()];
      owner = parent[owner - first];
      parts_[owner].own.push_back(device);
    }
  }

  void lay_out(Part& part) {
    part.begin = static_cast<std::uint32_t>(places_.size());
    for (const std::uint32_t child : part.children) {
      lay_out(parts_[child]);
    }
    for (const DeviceId device : part.own) {
      const auto place = static_cast<std::uint32_t>(places_.size());
      place_of_[device.index()] = place;
      places_.push_back({device, place, device == part.own.front()});
    }
    part.end = static_cast<std::uint32_t>(places_.size());
  }

  /// Equal for twins. Lists the part's links in the same order.
  std::vector<std::int64_t> wiring_of(const Part& part, std::vector<LinkId>& links) const {
    std::vector<std::int64_t> wiring;
    const auto add_arcs = [&](std::span<const Arc> arcs) {
      wiring.push_back(std::ssize(arcs));
      for (const auto [other, id] : arcs) {
        const Link& link = cluster_.links[id.index()];
        const std::uint32_t place = place_of_[other.index()];
        const bool is_inside = place >= part.begin && place < part.end;
        wiring.insert(
            wiring.end(),
            {is_inside ? std::int64_t{place - part.begin} : -1 - std::int64_t{other.index()},
             link.bandwidth.count(), link.latency.count(), link.never_full ? 1 : 0});
        links.push_back(id);
      }
    };
    for (const Place& place : std::span(places_).subspan(part.begin, part.end - part.begin)) {
      wiring.insert(wiring.end(),
                    {static_cast<std::int64_t>(cluster_.devices[place.device.index()].kind),
                     place.begins_part ? 1 : 0, place.member == unplaced ? 0 : 1});
      add_arcs(owner_.leaving_.of(place.device));
      add_arcs(owner_.entering_.of(place.device));
    }
    return wiring;
  }

  std::vector<Twins> sort_into_twins(const Part& parent) {
    std::vector<Twins> classes;
    std::map<std::vector<std::int64_t>, std::size_t> class_of_wiring;
    for (const std::uint32_t child : parent.children) {
      std::vector<LinkId> links;
      // An only child has no twin, whatever its wiring.
      const auto [known, is_new] =
          class_of_wiring.try_emplace(parent.children.size() > 1 ? wiring_of(parts_[child], links)
                                                                 : std::vector<std::int64_t>(),
                                      classes.size());
      if (is_new) {
        classes.push_back({.links = std::move(links)});
      } else {
        unite_links(classes[known->second].links, links);
      }
      classes[known->second].parts.push_back(&parts_[child]);
    }
    return classes;
  }

  void unite_links(std::span<const LinkId> first, std::span<const LinkId> second) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      if (owner_.link_sets_.unite(first[i].index(), second[i].index())) {
        united_links_.insert(united_links_.end(), {first[i], second[i]});
      }
    }
  }

  /// Lists the classes of pairs inside a part that has `copies` symmetric to it, itself included.
  std::vector<Orbit> find_orbits(const Part& part, std::int64_t copies) {
    std::vector<Orbit> orbits;
    for (std::uint32_t place = part.begin; part.children.empty() && place < part.end; ++place) {
      if (places_[place].member != unplaced) {
        orbits.push_back({place, 1});
      }
    }
    for (Twins& twins : sort_into_twins(part)) {
      const std::vector<Orbit> inside =
          find_orbits(*twins.parts[0], copies * std::ssize(twins.parts));
      join_twins(twins.parts, inside, copies);
      const std::size_t earlier = orbits.size();
      for (const Orbit orbit : inside) {
        orbits.push_back({orbit.place, orbit.size * std::ssize(twins.parts)});
      }
      add_pairs(std::span(orbits).first(earlier), std::span(orbits).subspan(earlier), copies);
      add_pairs(std::span(orbits).subspan(earlier), std::span(orbits).first(earlier), copies);
    }
    if (part.children.empty()) {
      add_pairs(orbits, orbits, copies);
    }
    return orbits;
  }

  /// Lists the pairs that lead from one twin to another.
  void join_twins(std::span<const Part* const> twins, std::span<const Orbit> inside,
                  std::int64_t copies) {
    const Part& first = *twins[0];
    for (const Part* twin : twins.subspan(1)) {
      for (std::uint32_t offset = 0; offset < first.end - first.begin; ++offset) {
        places_[twin->begin + offset].twin = places_[first.begin + offset].twin;
      }
    }
    if (twins.size() > 1) {
      add_pairs(inside, inside, copies * std::ssize(twins) * (std::ssize(twins) - 1),
                twins[1]->begin - first.begin);
    }
  }

  /// The receivers are those that lie `offset` places further on, in a twin.
  void add_pairs(std::span<const Orbit> senders, std::span<const Orbit> receivers,
                 std::int64_t copies, std::uint32_t offset = 0) {
    const auto ends_of = [&](Orbit from, Orbit to) {
      return std::pair(places_[from.place].member, places_[to.place + offset].member);
    };
    for (const Orbit from : senders) {
      for (const Orbit to : receivers) {
        if (found_.pairs.size() > most_classes_) {
          return;
        }
        if (from.place != to.place + offset) {
          found_.pairs.push_back(
              {ends_of(from, to), ends_of(to, from), from.size * to.size * copies});
        }
      }
    }
  }

  void list_link_classes() {
    std::ranges::sort(united_links_);
    united_links_.erase(std::unique(united_links_.begin(), united_links_.end()),
                        united_links_.end());
    std::map<LinkId, std::int64_t> sizes;
    for (const LinkId link : united_links_) {
      found_.links.push_back({link, LinkId(owner_.link_sets_.root(link.index()))});
      ++sizes[found_.links.back().twin];
    }
    for (PairClasses::LinkClass& link : found_.links) {
      link.size = sizes[link.twin];
    }
  }

  TwinParts& owner_;
  const Cluster& cluster_;
  std::vector<std::uint32_t>& place_of_;
  std::span<const GpuId> members_;
  std::size_t most_classes_;
  std::vector<Part> parts_;  ///< Round by round; the last holds all.
  std::vector<Place> places_;
  std::vector<LinkId> united_links_;
  PairClasses found_;
};

TwinParts::TwinParts(const Cluster& cluster)
    : cluster_(cluster),
      leaving_(cluster, Adjacency::Side::leaving),
      entering_(cluster, Adjacency::Side::entering),
      has_symmetric_routes_(routes_follow_wiring(cluster)),
      place_of_device_(cluster.devices.size(), unplaced),
      link_sets_(cluster.links.size()) {}

std::optional<PairClasses> TwinParts::classify(std::span<const GpuId> members,
                                               std::size_t most_classes) {
  return has_symmetric_routes_ ? Search(*this, members, most_classes).run() : std::nullopt;
}

}  // namespace rankcast::engine
