#include "plan/formats/mscclpp/signal_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "plan/plan_file.h"

namespace rankcast::mscclpp {

void refuse_step(const plan::Unrolled& flat, std::uint32_t step, std::string_view feature) {
  refuse(place_of(*flat.plan),
         fmt::format("MSCCL++ JSON cannot express {}, as in {}", feature, flat.describe(step)),
         "choose another algorithm or format");
}

SignalMap::SignalMap(const plan::StepRelations& links, std::vector<DraftGpu>& gpus)
    : links_(links), flat_(links.flat()), gpus_(gpus), feeders_(links.semaphores().size()) {
  std::map<plan::ConnectionKey, std::uint32_t> port_users;
  for (const plan::Connection& connection : links.connections()) {
    port_users[connection.ends] = plan::nobody;
  }
  for (std::uint32_t number = 0; number < feeders_.size(); ++number) {
    map_semaphore(number, port_users);
  }
  map_dependencies();
}

/// Each direction of a channel has its own counter, so each direction numbers its uses from 0.
ChannelRef SignalMap::channel(ChannelType type, std::uint32_t from, std::uint32_t to,
                              std::uint32_t key) {
  auto& positions = positions_[{type, from, to}];
  const std::uint32_t position = positions.try_emplace(key, positions.size()).first->second;
  for (const auto& [member, peer] : {std::pair(from, to), std::pair(to, from)}) {
    std::vector<std::uint32_t>& numbers = gpus_[member].channels[{type, peer}];
    if (numbers.size() == position) {
      numbers.push_back(position);
    }
  }
  if (type == ChannelType::port) {
    gpus_[from].channels[{type, to}][position] = key;
  }
  return {type, to, position};
}

ChannelRef SignalMap::port(const plan::ConnectionKey& ends) {
  return channel(ChannelType::port, ends.from, ends.to, ends.channel);
}

ChannelRef SignalMap::channel_of(std::uint32_t signal) {
  const plan::FlatStep& step = flat_.steps[signal];
  const std::optional<plan::Address> through = flat_.port_of(step);
  return through ? port({flat_.member_of(step), step.peer, through->channel})
                 : channel(ChannelType::memory, flat_.member_of(step), step.peer, step.id);
}

std::uint32_t SignalMap::new_semaphore(std::uint32_t member, std::int64_t initial) {
  gpus_[member].semaphores.push_back(initial);
  return gpus_[member].semaphores.size() - 1;
}

std::uint32_t SignalMap::local_semaphore(const plan::FlatStep& step) {
  const std::uint32_t number = links_.semaphore_of(step);
  const auto [entry, is_new] = local_semaphores_.try_emplace(number);
  if (is_new) {
    entry->second = new_semaphore(step.peer, links_.semaphores()[number].initial);
  }
  return entry->second;
}

void SignalMap::map_semaphore(std::uint32_t number,
                              std::map<plan::ConnectionKey, std::uint32_t>& port_users) {
  const plan::Semaphore& semaphore = links_.semaphores()[number];
  std::map<ChannelRef, std::size_t> counts;
  std::size_t remote = 0;
  for (const std::uint32_t signal : semaphore.signals) {
    const plan::FlatStep& step = flat_.steps[signal];
    const std::uint32_t from = flat_.member_of(step);
    if (from == step.peer) {
      continue;
    }
    const std::optional<plan::Address> through = flat_.port_of(step);
    if (through &&
        port_users.try_emplace({from, step.peer, through->channel}, number).first->second !=
            number) {
      refuse_step(flat_, signal, "one port that signals several semaphores");
    }
    ChannelRef feeder = channel_of(signal);
    feeder.peer = from;
    ++counts[feeder];
    ++remote;
  }
  for (const auto& [feeder, count] : counts) {
    feeders_[number].push_back(feeder);
  }
  // A wait on several channels takes equally from each.
  for (const std::uint32_t wait : semaphore.waits) {
    const auto is_even = [&](const auto& entry) { return entry.second * counts.size() == remote; };
    if (remote > 0 &&
        (remote != semaphore.signals.size() || semaphore.initial != 0 ||
         flat_.steps[wait].amount % counts.size() != 0 || !std::ranges::all_of(counts, is_even))) {
      refuse_step(flat_, wait, "a wait for any one of several gpus");
    }
  }
}

/// One semaphore serves each pair of lanes, since a lane's waits on another can be made to ascend.
void SignalMap::map_dependencies() {
  struct Edge {
    std::uint32_t semaphore;
    std::uint32_t latest;
  };
  std::map<std::pair<std::uint32_t, std::uint32_t>, Edge> edges;
  for (std::uint32_t index = 0; index < flat_.steps.size(); ++index) {
    const plan::FlatStep& step = flat_.steps[index];
    for (const std::uint32_t awaited : flat_.awaited(index)) {
      const std::uint32_t lane = flat_.steps[awaited].lane;
      const auto found = edges.find({lane, step.lane});
      if (lane == step.lane || (found != edges.end() && awaited <= found->second.latest)) {
        continue;
      }
      const std::uint32_t semaphore =
          found != edges.end() ? found->second.semaphore : new_semaphore(flat_.member_of(step), 0);
      edges[{lane, step.lane}] = {semaphore, awaited};
      acquired_[index].push_back(semaphore);
      released_[awaited].push_back(semaphore);
    }
  }
}

}  // namespace rankcast::mscclpp
