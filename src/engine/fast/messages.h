#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "engine/contract/deadlock.h"
#include "engine/fast/collective_runner.h"
#include "engine/fast/planned_traffic.h"

namespace rankcast::engine {

/// A trace's sends and receives.
class Messages {
 public:
  Messages(Context& context, const Planner& planner, CollectiveRunner& runner);

  /// Numbers the rank program's messages after those of the rank's earlier rank programs.
  void enrol(RankProgramId rank_program);

  void start_send(NodeRef ref);
  void post_receive(NodeRef ref);

  void handle_arrival(std::uint32_t transfer);
  /// For a send that is replayed, or has had its links to itself.
  void end_timed_send(std::uint32_t message);

  /// A link has been withdrawn, or has come back.
  void forget_routes() { routes_.clear(); }

  void list_stalls(std::vector<Stall>& stalls) const;
  /// Only a send that has no receive, or a replayed receive that has no send, may be left.
  [[nodiscard]] bool is_idle() const { return messages_.in_use() == half_matched_.size(); }

 private:
  struct Key {
    Rank from;
    Rank to;
    std::int64_t tag = 0;
    std::uint32_t number = 0;
    friend bool operator==(const Key&, const Key&) = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const {
      return keyed_random(pair_of(key.from, key.to), key.tag, key.number);
    }
    std::size_t operator()(std::uint64_t pair) const { return mix_bits(pair); }
  };
  enum class Handshake : std::uint8_t { awaited, travelling, done };
  struct Message {
    Key key;
    NodeRef send;
    NodeRef receive;
    Time sent;
    Time timed_arrival = no_time;  ///< While its timed_send_end event counts.
    Time left;                     ///< When its payload began to travel.
    PlannedPeer way;
    RouteId handshake_route;
    Handshake handshake = Handshake::done;
    bool uses_links = false;
    bool arrived = false;
    bool awaits_receive = true;
  };

  static std::uint64_t pair_of(Rank from, Rank to) {
    return std::uint64_t{from.index()} << 32 | to.index();
  }

  std::vector<std::uint32_t> count_messages(RankProgramId rank_program);
  std::uint32_t message_for(NodeRef ref);
  RouteId route_between(Rank from, Rank to);
  PlannedPeer way_of(const Message& message);
  [[nodiscard]] TransferRequest payload_of(const Message& message) const;
  void enter_network(TransferRequest request, std::uint32_t message, std::uint32_t purpose);
  bool travel_alone(std::uint32_t message, const TransferRequest& request);
  void meet_company(std::uint32_t message);
  void arrive_at(std::uint32_t message, Time time);
  void launch_if_cleared(std::uint32_t message);
  void deliver(std::uint32_t message);
  void release_if_done(std::uint32_t message);

  Context& context_;
  const Planner& planner_;
  CollectiveRunner& runner_;
  Pool<Message> messages_;
  tsl::robin_map<Key, std::uint32_t, KeyHash> half_matched_;
  tsl::robin_map<std::uint64_t, RouteId, KeyHash> routes_;
  Route route_;

  // A rank with a single rank program, as in a batch run, needs no table of message counts.
  std::vector<RankProgramId> uncounted_rank_program_;  ///< By rank.
  std::vector<bool> has_rank_program_;
  std::map<std::tuple<Rank, Rank, std::int64_t, bool>, std::uint32_t> counts_;
  std::vector<std::vector<std::uint32_t>>
      first_numbers_;  ///< By rank program and mailbox; empty for zeros.
};

}  // namespace rankcast::engine
