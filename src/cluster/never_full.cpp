#include <algorithm>
#include <vector>

#include "cluster/adjacency.h"
#include "cluster/builder.h"
#include "cluster/changes.h"
#include "cluster/finish.h"

namespace rankcast {
namespace {

/// A switch or NIC makes no traffic of its own, so a link carries at most what the links on the
/// other side of either of its ends can carry.
class NeverFullProver {
 public:
  explicit NeverFullProver(Cluster& cluster)
      : cluster_(cluster),
        leaving_(cluster, Adjacency::Side::leaving),
        entering_(cluster, Adjacency::Side::entering),
        relied_on_(cluster.links.size()) {}

  /// Works outwards from the GPUs, so that each tier is proved from the one below it.
  void run() {
    std::vector<bool> reached(cluster_.devices.size());
    std::vector<DeviceId> queue;
    for (const Gpu& gpu : cluster_.gpus) {
      queue.push_back(gpu.device);
      reached[gpu.device.index()] = true;
    }
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const DeviceId device = queue[next];
      for (const Arc& arc : leaving_.of(device)) {
        if (!reached[arc.other.index()]) {
          reached[arc.other.index()] = true;
          queue.push_back(arc.other);
        }
      }
      if (!is_gpu(cluster_, device)) {
        prove(device, leaving_, entering_);
        prove(device, entering_, leaving_);
      }
    }
  }

 private:
  [[nodiscard]] Int128 capacity(std::span<const Arc> arcs) const {
    Int128 total = 0;
    for (const Arc& arc : arcs) {
      const Link& link = cluster_.links[arc.link.index()];
      Rate most = link.bandwidth;
      if (link.history != 0) {
        const LinkHistory& history = cluster_.changes->history_of(link);
        most = std::max(most, std::ranges::max(history, {}, &LinkStep::bandwidth).bandwidth);
      }
      total += most.count();
    }
    return total;
  }

  void prove(DeviceId device, const Adjacency& candidates, const Adjacency& other_side) {
    const Int128 total = capacity(other_side.of(device));
    for (const Arc& arc : candidates.of(device)) {
      // No route turns back, except to its own GPU from a switch that multicasts.
      const bool turns = cluster_.devices[device.index()].reduces && is_gpu(cluster_, arc.other);
      const Int128 bound = total - (turns ? 0 : capacity(other_side.between(device, arc.other)));
      Link& link = cluster_.links[arc.link.index()];
      if (link.never_full || link.history != 0 || relied_on_[arc.link.index()] ||
          bound > link.bandwidth.count()) {
        continue;
      }
      link.never_full = true;
      for (const Arc& limit : other_side.of(device)) {
        if (turns || limit.other != arc.other) {
          relied_on_[limit.link.index()] = true;
        }
      }
    }
  }

  Cluster& cluster_;
  Adjacency leaving_;
  Adjacency entering_;
  /// A link that a proof rests on keeps its limit, so no two links vouch for each other.
  std::vector<bool> relied_on_;
};

}  // namespace

void mark_never_full(Cluster& cluster) { NeverFullProver(cluster).run(); }

}  // namespace rankcast
