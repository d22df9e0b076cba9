#include "api/run/site_placement.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "cluster/sites.h"

namespace rankcast {
namespace {

/// The bytes that one rank gives to its groups and peers, by slot.
struct SlotBytes {
  struct Collectives {
    double round_a_ring = 0;  ///< What passes each hop of a ring.
    double shards = 0;        ///< Of which each other member's passes each hop.
    double exchanged = 0;     ///< What it deals out to all members.
  };

  std::vector<Collectives> groups;
  std::vector<double> peers;
};

SlotBytes add_up_slots(const RankTrace& trace) {
  SlotBytes sums{std::vector<SlotBytes::Collectives>(trace.groups.size()),
                 std::vector<double>(trace.peers.size())};
  for (const Node& node : trace.program->nodes) {
    const auto bytes = static_cast<double>(node.bytes.value_or(Bytes()).count());
    if (node.kind == NodeKind::send) {
      sums.peers[node.slot] += bytes;
    } else if (node.kind != NodeKind::collective) {
      continue;
    } else if (node.collective == Collective::alltoall) {
      sums.groups[node.slot].exchanged += bytes;
    } else if (node.collective == Collective::all_gather || node.collective == Collective::gather) {
      sums.groups[node.slot].shards += bytes;
    } else {
      sums.groups[node.slot].round_a_ring +=
          node.collective == Collective::all_reduce ? 2 * bytes : bytes;
    }
  }
  return sums;
}

/// Estimates what crosses between sites, with a ring that passes each site once.
class CrossingBytes {
 public:
  explicit CrossingBytes(const Workload& workload)
      : workload_(workload), of_groups_(workload.groups.size()) {
    std::map<std::tuple<const Program*, std::size_t, std::size_t>, SlotBytes> programs;
    for (std::uint32_t rank = 0; rank < workload.ranks.size(); ++rank) {
      const RankTrace& trace = workload.ranks[rank];
      const auto [entry, is_new] =
          programs.try_emplace({trace.program.get(), trace.groups.size(), trace.peers.size()});
      if (is_new) {
        entry->second = add_up_slots(trace);
      }
      add_rank(rank, entry->second);
    }
  }

  double operator()(std::span<const std::uint32_t> site_of_rank) const {
    double total = 0;
    for (const auto& [from, to, bytes] : sends_) {
      total += site_of_rank[from] != site_of_rank[to] ? bytes : 0;
    }
    std::map<std::uint32_t, double> members_at;
    for (std::size_t group = 0; group < of_groups_.size(); ++group) {
      members_at.clear();
      for (const Rank rank : workload_.groups[group].members) {
        ++members_at[site_of_rank[rank.index()]];
      }
      if (members_at.size() < 2) {
        continue;
      }
      const auto members = static_cast<double>(workload_.groups[group].members.size());
      const SlotBytes::Collectives& sums = of_groups_[group];
      for (const auto& [site, count] : members_at) {
        total += (sums.round_a_ring / members + sums.shards) * (members - 1) / members +
                 sums.exchanged * count * (members - count) / (members * members);
      }
    }
    return total;
  }

 private:
  struct Send {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    double bytes = 0;
  };

  void add_rank(std::uint32_t rank, const SlotBytes& bytes) {
    const RankTrace& trace = workload_.ranks[rank];
    for (std::size_t slot = 0; slot < trace.peers.size(); ++slot) {
      if (bytes.peers[slot] > 0) {
        sends_.push_back({rank, trace.peers[slot].index(), bytes.peers[slot]});
      }
    }
    for (std::size_t slot = 0; slot < trace.groups.size(); ++slot) {
      if (trace.groups[slot].index() < of_groups_.size()) {
        SlotBytes::Collectives& sums = of_groups_[trace.groups[slot].index()];
        sums.round_a_ring += bytes.groups[slot].round_a_ring;
        sums.shards += bytes.groups[slot].shards;
        sums.exchanged += bytes.groups[slot].exchanged;
      }
    }
  }

  const Workload& workload_;
  std::vector<SlotBytes::Collectives> of_groups_;  ///< Summed over the members.
  std::vector<Send> sends_;
};

/// Deals runs of `length` GPUs out to the sites in turn, passing over those that are full.
std::vector<GpuId> deal_out(const std::map<std::uint32_t, std::vector<GpuId>>& by_site,
                            std::size_t count, std::size_t length) {
  std::vector<GpuId> gpus;
  for (std::size_t first = 0; gpus.size() < count; first += length) {
    for (const auto& [site, own] : by_site) {
      for (std::size_t i = first; i < std::min(first + length, own.size()); ++i) {
        gpus.push_back(own[i]);
      }
    }
  }
  return gpus;
}

}  // namespace

void arrange_on_sites(const Workload& workload, const Cluster& cluster, std::vector<GpuId>& gpus) {
  std::map<std::uint32_t, std::vector<GpuId>> by_site;
  for (const GpuId gpu : gpus) {
    by_site[site_of(cluster, gpu)].push_back(gpu);
  }
  if (by_site.size() < 2) {
    return;
  }
  const CrossingBytes crossing(workload);
  const auto bytes_of = [&](const std::vector<GpuId>& order) {
    std::vector<std::uint32_t> sites(order.size());
    std::ranges::transform(order, sites.begin(), [&](GpuId gpu) { return site_of(cluster, gpu); });
    return crossing(sites);
  };
  const std::vector<GpuId>& first_site = by_site.begin()->second;
  const auto node_size = static_cast<std::size_t>(
      std::ranges::count(first_site, cluster.gpu(first_site.front()).node,
                         [&](GpuId gpu) { return cluster.gpu(gpu).node; }));
  const std::size_t nodes = first_site.size() / node_size;
  double least = bytes_of(gpus);
  for (std::size_t run = nodes / 2; run > 0; --run) {
    if (nodes % run != 0) {
      continue;
    }
    std::vector<GpuId> order = deal_out(by_site, gpus.size(), run * node_size);
    // Rounding must not decide between layouts that are equally good.
    if (const double bytes = bytes_of(order); bytes < least * (1 - 1e-9)) {
      least = bytes;
      gpus = std::move(order);
    }
  }
}

}  // namespace rankcast
