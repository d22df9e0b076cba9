#include "cluster/shortest_paths.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"

namespace rankcast {
namespace {

constexpr std::uint16_t unreached = 0xffff;

/// The distinct other ends of sorted arcs.
void list_neighbours(std::span<const Arc> arcs, std::vector<DeviceId>& neighbours) {
  neighbours.clear();
  for (const Arc& arc : arcs) {
    if (neighbours.empty() || neighbours.back() != arc.other) {
      neighbours.push_back(arc.other);
    }
  }
}

}  // namespace

ShortestPaths::ShortestPaths(const Cluster& cluster, const LinkFilter& keep,
                             std::size_t cache_bytes)
    : cluster_(cluster),
      leaving_(cluster, Adjacency::Side::leaving, keep),
      entering_(cluster, Adjacency::Side::entering, keep),
      places_(cluster.devices.size()),
      slots_(cluster.devices.size()),
      core_sizes_(cluster.devices.size()),
      cache_bytes_(cache_bytes) {
  peel_trees();
  const auto in_core = [&](DeviceId device) { return !places_[device.index()].parent.valid(); };
  const LinkFilter core = [&](const Link& link) {
    return in_core(link.from) && in_core(link.to) && (!keep || keep(link));
  };
  core_leaving_.emplace(cluster, Adjacency::Side::leaving, core);
  core_entering_.emplace(cluster, Adjacency::Side::entering, core);
  const std::vector<std::uint32_t> parts = connected_parts(cluster, keep);
  for (std::size_t device = 0; device < parts.size(); ++device) {
    places_[device].part = parts[device];
    if (in_core(DeviceId(device))) {
      slots_[device] = core_sizes_[parts[device]]++;
    }
  }
}

void ShortestPaths::peel_trees() {
  // How many neighbours each device has left. One with a one-way link is never peeled.
  std::vector<std::uint32_t> degrees(places_.size());
  std::vector<DeviceId> order;
  std::vector<DeviceId> feeders;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    list_neighbours(leaving_.of(DeviceId(i)), queue_);
    list_neighbours(entering_.of(DeviceId(i)), feeders);
    degrees[i] = queue_ == feeders ? static_cast<std::uint32_t>(feeders.size()) : none;
    if (degrees[i] == 1) {
      order.emplace_back(i);
    }
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    const DeviceId device = order[next];
    for (const Arc& arc : leaving_.of(device)) {
      if (!places_[arc.other.index()].parent.valid()) {
        places_[device.index()].parent = arc.other;
        if (--degrees[arc.other.index()] == 1) {
          order.push_back(arc.other);
        }
        break;
      }
    }
  }
  for (auto device = order.rbegin(); device != order.rend(); ++device) {
    Place& place = places_[device->index()];
    place.depth = place.parent.valid() ? places_[place.parent.index()].depth + 1 : 0;
  }
}

template <typename Up, typename Down>
void ShortestPaths::climb(DeviceId& from, DeviceId& to, const Up& up, const Down& down) const {
  while (from != to) {
    const Place& source = places_[from.index()];
    const Place& target = places_[to.index()];
    if (source.depth == 0 && target.depth == 0) {
      return;
    }
    if (source.depth >= target.depth) {
      up(from, source.parent);
      from = source.parent;
    } else {
      down(to, target.parent);
      to = target.parent;
    }
  }
}

std::optional<std::uint32_t> ShortestPaths::hops(DeviceId from, DeviceId to) {
  if (places_[from.index()].part != places_[to.index()].part) {
    return std::nullopt;
  }
  std::uint32_t count = 0;
  const auto step = [&](DeviceId, DeviceId) { ++count; };
  climb(from, to, step, step);
  if (from == to) {
    return count;
  }
  const std::uint16_t distance = distances_to(to)[slots_[from.index()]];
  return distance == unreached ? std::nullopt : std::optional(count + distance + 1);
}

template <typename Pick>
void ShortestPaths::append_picked(DeviceId from, DeviceId to, const Pick& pick,
                                  std::vector<LinkId>& links) {
  descent_.clear();
  climb(
      from, to,
      [&](DeviceId child, DeviceId parent) {
        links.push_back(pick(leaving_.between(child, parent)).link);
      },
      [&](DeviceId child, DeviceId parent) {
        descent_.push_back(pick(entering_.between(child, parent)).link);
      });
  if (from != to) {
    const Distances& distances = distances_to(to);
    for (auto left = distances[slots_[from.index()]]; left > 0; --left) {
      choices_.clear();
      for (const Arc& arc : core_leaving_->of(from)) {
        if (distances[slots_[arc.other.index()]] == left - 1) {
          choices_.push_back(arc);
        }
      }
      const Arc arc = pick(choices_);
      links.push_back(arc.link);
      from = arc.other;
    }
    links.push_back(pick(core_leaving_->between(from, to)).link);
  }
  links.insert(links.end(), descent_.rbegin(), descent_.rend());
}

bool ShortestPaths::append(DeviceId from, DeviceId to, std::uint64_t key,
                           std::vector<LinkId>& links) {
  bool had_choice = false;
  const auto draw = [&](std::span<const Arc> arcs) {
    had_choice = had_choice || arcs.size() > 1;
    return draw_arc(cluster_, arcs, key);
  };
  append_picked(from, to, draw, links);
  return had_choice;
}

void ShortestPaths::append_alike(DeviceId from, DeviceId to, std::uint64_t key,
                                 std::vector<LinkId>& links) {
  Random random(key);
  append_picked(
      from, to, [&](std::span<const Arc> arcs) { return arcs[random.below(arcs.size())]; }, links);
}

const ShortestPaths::Distances& ShortestPaths::distances_to(DeviceId to) {
  Place& place = places_[to.index()];
  if (place.table == none) {
    std::vector<DeviceId> feeders;
    list_neighbours(core_entering_->of(to), feeders);
    // A device that nothing feeds has a table of its own, of the size of its own part.
    const auto fresh = static_cast<std::uint32_t>(tables_.size());
    place.table = feeders.empty()
                      ? fresh
                      : table_of_feeders_.try_emplace(std::move(feeders), fresh).first->second;
    tables_.resize(std::max<std::size_t>(tables_.size(), place.table + 1));
  }
  Distances& distances = tables_[place.table];
  if (distances.empty()) {
    for (; cached_bytes_ > cache_bytes_; cached_.pop_front()) {
      Distances& oldest = tables_[cached_.front()];
      cached_bytes_ -= oldest.size() * sizeof(std::uint16_t);
      Distances().swap(oldest);
    }
    search(to, distances);
    cached_.push_back(place.table);
    cached_bytes_ += distances.size() * sizeof(std::uint16_t);
  }
  return distances;
}

void ShortestPaths::search(DeviceId to, Distances& distances) {
  ++searches_;
  distances.assign(core_sizes_[places_[to.index()].part], unreached);
  list_neighbours(core_entering_->of(to), queue_);
  for (const DeviceId feeder : queue_) {
    distances[slots_[feeder.index()]] = 0;
  }
  for (std::size_t next = 0; next < queue_.size() && queue_.size() < distances.size(); ++next) {
    const auto further = static_cast<std::uint16_t>(distances[slots_[queue_[next].index()]] + 1);
    if (further == unreached) {
      distances.clear();
      refuse(cluster_.name, "a route would be longer than 65,535 hops",
             "use a ring, mesh or torus shape, whose routes are computed");
    }
    for (const Arc& arc : core_entering_->of(queue_[next])) {
      std::uint16_t& distance = distances[slots_[arc.other.index()]];
      if (distance == unreached) {
        distance = further;
        queue_.push_back(arc.other);
      }
    }
  }
}

}  // namespace rankcast
