#include "plan/builtin/library/library_sends.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "plan/builtin/library/library_specs.h"

namespace rankcast::collectives {

void LibrarySends::find_communicators(const Workload& workload) {
  if (!cluster_.library) {
    return;
  }
  const std::size_t ranks = workload.ranks.size();
  std::vector<std::uint32_t> leader(ranks);
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](std::uint32_t rank) {
    while (leader[rank] != rank) {
      rank = leader[rank] = leader[leader[rank]];
    }
    return rank;
  };
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    for (const Rank peer : workload.ranks[rank].peers) {
      if (peer.index() < ranks) {
        const std::uint32_t other = find(peer.index());
        leader[other] = find(rank);
      }
    }
  }
  std::vector<std::vector<Rank>> members(ranks);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    members[find(rank)].emplace_back(rank);
  }
  for (const std::vector<Rank>& joined : members) {
    set_communicator(joined);
  }
}

void LibrarySends::set_communicator(std::span<const Rank> members) {
  if (!cluster_.library || members.size() < 2) {
    return;
  }
  setting_of_rank_.resize(
      std::max<std::size_t>(setting_of_rank_.size(), std::ranges::max(members).index() + 1));
  const Setting& setting = setting_of(members);
  for (const Rank rank : members) {
    setting_of_rank_[rank.index()] = &setting;
  }
}

const LibrarySends::Setting& LibrarySends::setting_of(std::span<const Rank> members) {
  GroupLayout layout = layout_of(cluster_, members);
  const auto [entry, is_new] =
      settings_.try_emplace({members.size(), layout.node_sizes.size(), layout.node_rings()});
  if (is_new) {
    const GroupTopology topology = survey(cluster_, router_, members, std::move(layout));
    entry->second = {communicator_of(*cluster_.library, topology), topology.nodes.routes};
  }
  return entry->second;
}

const LibrarySends::Setting& LibrarySends::setting_between(Rank from, Rank to) {
  if (from.index() < setting_of_rank_.size() && setting_of_rank_[from.index()] != nullptr) {
    return *setting_of_rank_[from.index()];
  }
  const Setting*& of_pair = setting_of_pair_[leaves_node(from, to) ? 1 : 0];
  if (of_pair == nullptr) {
    of_pair = &setting_of(std::array{from, to});
  }
  return *of_pair;
}

bool LibrarySends::leaves_node(Rank from, Rank to) const {
  return cluster_.gpu(cluster_.gpu_of(from)).node != cluster_.gpu(cluster_.gpu_of(to)).node;
}

plan::Path LibrarySends::path(Rank from, Rank to, Bytes bytes) {
  if (!cluster_.library || from == to) {
    return {};
  }
  const Setting& setting = setting_between(from, to);
  const bool leaves = leaves_node(from, to);
  const auto [known, is_new] = paths_.try_emplace({&setting, leaves, bytes});
  if (is_new) {
    known->second = price(setting, leaves, bytes);
  }
  return known->second;
}

std::int64_t LibrarySends::connections(Rank from, Rank to, Bytes bytes) {
  return !cluster_.library || from == to
             ? 1
             : streams_for(setting_between(from, to).communicator, 1, bytes).channels;
}

plan::Path LibrarySends::price(const Setting& setting, bool leaves_node, Bytes bytes) const {
  const StreamSetup streams = streams_for(setting.communicator, 1, bytes);
  const plan::BlockModel model(*cluster_.library, setting.routes,
                               {streams.protocol, streams.messaging, streams.channels});
  const plan::Pace pace =
      model.message(bytes, model.send_work(bytes), leaves_node ? streams.channels : 0);
  const SoftwareCosts& software = cluster_.costs;
  return {.extra_latency =
              model.startup(software.launch, bytes) + software.message_latency + pace.extra_latency,
          .rate_limit = plan::rate_for(bytes, pace.least)};
}

}  // namespace rankcast::collectives
