#include "cluster/router.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/channel.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "cluster/adjacency.h"
#include "cluster/builder.h"
#include "cluster/grid.h"
#include "cluster/library_model.h"
#include "cluster/shortest_paths.h"
#include "cluster/switched_paths.h"

namespace rankcast {

class Router::State {
 public:
  explicit State(const Cluster& cluster) : cluster_(cluster) {}

  void unicast(GpuId from, GpuId to, std::uint32_t channel, Route& route) {
    route.links.clear();
    drawn_ = false;
    if (pinned_route(channel) != 0) {
      route.links = pinned_path(from, to, pinned_route(channel));
    } else if (!cluster_.grid.empty()) {
      append_grid_route(cluster_, leaving(), device(from), device(to), route.links);
    } else if (device(from) != device(to)) {
      find_path(from, to, channel, route.links);
    }
    if (!cluster_.spray_limits.empty()) {
      insert_spray_limits(route.links);
    }
    route.drawn = drawn_;
    route.latency = Time();
    for (const LinkId id : route.links) {
      route.latency += link(id).latency;
    }
  }

  /// The links from `senders` into a reducing switch, and from it to `receivers`.
  void through_switch(std::span<const GpuId> senders, std::span<const GpuId> receivers,
                      std::uint64_t key, Route& route) {
    find_reducing_switches(senders, receivers);
    if (choices_.empty()) {
      refuse(cluster_.name,
             fmt::format("no switch that can multicast and reduce joins rank {} to its group",
                         senders.empty() ? 0 : senders.front().index()),
             "choose another plan, or a cluster whose switch has `reduces: true`");
    }
    const DeviceId hub = draw_arc(cluster_, choices_, keyed_random(cluster_.seed, key)).other;
    route.links.clear();
    const auto add_branches = [&](std::span<const GpuId> gpus, bool inwards) {
      Time slowest;
      for (const GpuId gpu : gpus) {
        const auto arcs =
            inwards ? leaving().between(device(gpu), hub) : leaving().between(hub, device(gpu));
        route.links.push_back(draw_arc(cluster_, arcs, key).link);
        slowest = std::max(slowest, link(route.links.back()).latency);
      }
      return slowest;
    };
    route.latency = add_branches(senders, true);
    route.latency += add_branches(receivers, false);
  }

  bool share_reducing_switch(std::span<const GpuId> gpus) {
    find_reducing_switches(gpus, gpus);
    return !choices_.empty();
  }

 private:
  [[nodiscard]] const Adjacency& leaving() const {
    return leaving_ ? *leaving_ : leaving_.emplace(cluster_, Adjacency::Side::leaving);
  }
  [[nodiscard]] const Link& link(LinkId id) const { return cluster_.links[id.index()]; }

  [[nodiscard]] DeviceId device(GpuId gpu) const {
    if (gpu.index() >= cluster_.gpus.size()) {
      refuse(cluster_.name,
             fmt::format("there is no GPU for rank {}: the cluster has {}", gpu.index(),
                         counted(std::ssize(cluster_.gpus), "GPU")),
             "choose a larger cluster");
    }
    return cluster_.gpus[gpu.index()].device;
  }

  void insert_spray_limits(std::vector<LinkId>& links) const {
    for (auto down = links.size(); down-- > 1;) {
      for (std::size_t up = 0; up < down; ++up) {
        const auto limit = cluster_.spray_limits.find({links[up], links[down]});
        if (limit != cluster_.spray_limits.end()) {
          links.insert(links.begin() + static_cast<std::ptrdiff_t>(down), limit->second);
          break;
        }
      }
    }
  }

  [[nodiscard]] bool is_nic(DeviceId id) const {
    return cluster_.devices[id.index()].kind == DeviceKind::nic;
  }

  [[nodiscard]] std::vector<LinkId> pinned_path(GpuId from, GpuId to, std::uint32_t number) const {
    auto paths = switched_paths(cluster_, leaving(), device(from), device(to));
    if (number > paths.size()) {
      refuse(cluster_.name,
             fmt::format("a plan asks for route {} from rank {} to rank {}, which have {}", number,
                         from.index(), to.index(), counted(std::ssize(paths), "switched path")),
             "run the plan on the cluster that it was synthesized for");
    }
    return std::move(paths[number - 1]);
  }

  [[nodiscard]] std::uint32_t index_in_node(GpuId gpu) const {
    std::uint32_t first = gpu.index();
    while (first > 0 && cluster_.gpus[first - 1].node == cluster_.gpu(gpu).node) {
      --first;
    }
    return gpu.index() - first;
  }

  void find_path(GpuId from, GpuId to, std::uint32_t channel, std::vector<LinkId>& links) {
    const std::uint64_t key = keyed_random(cluster_.seed, from.index(), to.index(), channel);
    const DeviceId source = device(from);
    const DeviceId target = device(to);
    if (const auto direct = leaving().between(source, target); !direct.empty()) {
      links.push_back(draw_arc(cluster_, direct, key).link);
      drawn_ = drawn_ || direct.size() > 1;
      return;
    }
    if (cross_on_receivers_rail(from, to, key, links)) {
      return;
    }
    bool drawn = cross_switches(source, target, key, links);
    if (cluster_.gpus[from.index()].node == cluster_.gpus[to.index()].node &&
        (links.empty() ||
         std::ranges::any_of(links, [&](LinkId id) { return is_nic(link(id).to); }))) {
      ShortestPaths& paths = inside_nodes_
                                 ? *inside_nodes_
                                 : inside_nodes_.emplace(cluster_, links_inside_nodes(cluster_));
      if (paths.hops(source, target)) {
        links.clear();
        paths.append_alike(
            source, target,
            keyed_random(cluster_.seed, index_in_node(from), index_in_node(to), channel), links);
        drawn = false;
      }
    }
    if (links.empty()) {
      ShortestPaths& paths =
          everywhere_ ? *everywhere_ : everywhere_.emplace(cluster_, LinkFilter());
      drawn = paths.hops(source, target) && paths.append(source, target, key, links);
    }
    drawn_ = drawn_ || drawn;
    if (links.empty()) {
      refuse(cluster_.name,
             fmt::format("no path leads from rank {} ({}) to rank {} ({})", from.index(),
                         quote(cluster_.devices[source.index()].name), to.index(),
                         quote(cluster_.devices[target.index()].name)),
             "add a link between them");
    }
  }

  /// The GPU of the sender's node that has the receiver's place in its own, or else the sender.
  GpuId peer_on_rail(GpuId from, GpuId to) {
    if (gpus_of_node_.empty()) {
      gpus_of_node_.resize(std::ranges::max(cluster_.gpus, {}, &Gpu::node).node + 1);
      for (std::uint32_t gpu = 0; gpu < cluster_.gpus.size(); ++gpu) {
        gpus_of_node_[cluster_.gpus[gpu].node].emplace_back(gpu);
      }
      for (std::vector<GpuId>& gpus : gpus_of_node_) {
        std::ranges::sort(gpus, {}, [this](GpuId gpu) { return device(gpu); });
      }
    }
    const std::vector<GpuId>& near = gpus_of_node_[cluster_.gpu(from).node];
    const std::vector<GpuId>& far = gpus_of_node_[cluster_.gpu(to).node];
    const auto place = std::ranges::find(far, to) - far.begin();
    return place < std::ssize(near) ? near[place] : from;
  }

  /// The library's PXN: one hop inside the node, and out through the NIC on the receiver's rail.
  /// Returns false if that does not apply.
  bool cross_on_receivers_rail(GpuId from, GpuId to, std::uint64_t key,
                               std::vector<LinkId>& links) {
    if (!cluster_.library || !cluster_.library->pxn ||
        cluster_.gpu(from).node == cluster_.gpu(to).node) {
      return false;
    }
    const GpuId relay = peer_on_rail(from, to);
    if (relay == from) {
      return false;
    }
    onward_.clear();
    const bool drawn = cross_switches(device(relay), device(to), key, onward_);
    if (onward_.empty() || !is_nic(link(onward_.front()).to) ||
        !leaving().between(device(from), link(onward_.front()).to).empty()) {
      return false;
    }
    find_path(from, relay, key, links);
    const auto is_detour = [&](LinkId id) {
      return is_nic(link(id).to) || (id != links.back() && is_gpu(cluster_, link(id).to));
    };
    if (std::ranges::any_of(links, is_detour)) {
      links.clear();
      return false;
    }
    links.insert(links.end(), onward_.begin(), onward_.end());
    drawn_ = drawn_ || drawn;
    return true;
  }

  /// Finds a path of switches and NICs alone, if there is one. Returns whether it was drawn.
  bool cross_switches(DeviceId source, DeviceId target, std::uint64_t key,
                      std::vector<LinkId>& links) {
    if (!switches_) {
      const auto gpu = [this](DeviceId id) { return is_gpu(cluster_, id); };
      exits_.emplace(cluster_, Adjacency::Side::leaving,
                     [&](const Link& l) { return gpu(l.from) && !gpu(l.to); });
      entries_.emplace(cluster_, Adjacency::Side::entering,
                       [&](const Link& l) { return !gpu(l.from) && gpu(l.to); });
      switches_.emplace(cluster_, [&](const Link& l) { return !gpu(l.from) && !gpu(l.to); });
    }
    // The fewest hops, then the widest links at the two GPUs; the last field breaks ties.
    using Cost = std::pair<std::pair<std::uint32_t, std::int64_t>, std::uint64_t>;
    std::optional<std::tuple<Cost, Arc, Arc>> best;
    bool is_tied = false;
    for (const Arc& exit : exits_->of(source)) {
      for (const Arc& entry : entries_->of(target)) {
        if (const auto hops = switches_->hops(exit.other, entry.other)) {
          const Cost cost{
              {*hops, -std::min(link(exit.link).bandwidth, link(entry.link).bandwidth).count()},
              keyed_random(key, exit.link.index(), entry.link.index())};
          if (best && cost.first == std::get<Cost>(*best).first) {
            is_tied = true;
          } else if (!best || cost < std::get<Cost>(*best)) {
            is_tied = false;
          }
          if (!best || cost < std::get<Cost>(*best)) {
            best.emplace(cost, exit, entry);
          }
        }
      }
    }
    if (best) {
      const auto& [cost, exit, entry] = *best;
      links.push_back(exit.link);
      is_tied = switches_->append(exit.other, entry.other, key, links) || is_tied;
      links.push_back(entry.link);
    }
    return is_tied;
  }

  void find_reducing_switches(std::span<const GpuId> senders, std::span<const GpuId> receivers) {
    choices_.clear();
    if (senders.empty()) {
      return;
    }
    for (const Arc& arc : leaving().of(device(senders.front()))) {
      const auto sends = [&](GpuId r) { return !leaving().between(device(r), arc.other).empty(); };
      const auto hears = [&](GpuId r) { return !leaving().between(arc.other, device(r)).empty(); };
      if (cluster_.devices[arc.other.index()].reduces && std::ranges::all_of(senders, sends) &&
          std::ranges::all_of(receivers, hears)) {
        choices_.push_back(arc);
      }
    }
  }

  const Cluster& cluster_;
  // Each is built when a route first needs it.
  mutable std::optional<Adjacency> leaving_;
  std::optional<Adjacency> exits_;
  std::optional<Adjacency> entries_;
  std::optional<ShortestPaths> switches_;
  std::optional<ShortestPaths> inside_nodes_;
  std::optional<ShortestPaths> everywhere_;
  std::vector<std::vector<GpuId>> gpus_of_node_;  ///< In the order of their devices.
  std::vector<Arc> choices_;
  std::vector<LinkId> onward_;
  bool drawn_ = false;  ///< Of the unicast that is being found.
};

Router::Router(const Cluster& cluster) : state_(std::make_unique<State>(cluster)) {}
Router::Router(Router&&) noexcept = default;
Router& Router::operator=(Router&&) noexcept = default;
Router::~Router() = default;

void Router::unicast(GpuId from, GpuId to, std::uint32_t channel, Route& route) {
  state_->unicast(from, to, channel, route);
}

void Router::multicast(GpuId from, std::span<const GpuId> to, std::uint32_t channel, Route& route) {
  state_->through_switch({&from, 1}, to, keyed_random(from.index(), channel), route);
}

void Router::switch_reduce(std::span<const GpuId> from, GpuId to, std::uint32_t channel,
                           Route& route) {
  state_->through_switch(from, {&to, 1}, keyed_random(to.index(), channel), route);
}

bool Router::share_reducing_switch(std::span<const GpuId> gpus) {
  return state_->share_reducing_switch(gpus);
}

}  // namespace rankcast
