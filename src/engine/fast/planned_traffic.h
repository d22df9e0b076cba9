#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/contract/swept_run.h"
#include "engine/fast/routed_schedule.h"

namespace rankcast::engine {

struct Binding;

struct PlannedGroup {
  /// By the number of a collective: its index in `calls`, or replayed_call.
  std::span<const std::uint32_t> call_at;
  std::vector<TimedCall> calls;
  std::vector<const Binding*> surveyed;  ///< By call, on the real group.
  /// In a folded run, by call: what is executed for the group's whole class.
  std::vector<std::shared_ptr<const RoutedSchedule>> folded;
  /// No other group and no message can ever hold up its transfers.
  bool is_alone = true;
  /// If not zero, it shares links only with other groups of its own members. This has a bit for
  /// each slot that holds one. Until a member reaches such a group, it is still alone.
  std::uint64_t rival_slots = 0;
  /// Those that will probably go through the network. For estimates only.
  double contended_transfers = 0;
};

/// What a rank program sends to the peer in one of its slots.
struct PlannedPeer {
  Rank real_receiver;  ///< In a folded run, the slot itself holds its twin.
  RouteId route;       ///< Not valid if no send is simulated.
  RouteId reported;    ///< Its links are those of MessageEvent.
};

/// All traffic of a batch run, planned before it starts. The engine then asks for no schedule.
struct PlannedTraffic {
  PlannedTraffic(const Cluster& cluster, NetworkModel model, std::size_t groups)
      : groups(groups), routes(cluster, model) {}

  [[nodiscard]] const PlannedPeer& peer(RankProgramId rank_program, std::uint32_t slot) const {
    return peers[first_peer[rank_program.index()] + slot];
  }

  std::vector<PlannedGroup> groups;  ///< By GroupId.
  RouteTable routes;                 ///< Of the peers.
  std::vector<PlannedPeer> peers;
  std::vector<std::uint32_t> first_peer;  ///< By rank program.
};

}  // namespace rankcast::engine
