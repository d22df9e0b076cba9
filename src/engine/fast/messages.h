#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "engine/contract/deadlock.h"
#include "engine/fast/collective_runner.h"

namespace rankcast::engine {

/// A trace's sends and receives.
class Messages {
 public:
  Messages(Context& context, const Planner& planner, CollectiveRunner& runner);

  /// Numbers the rank program's messages after those of the rank's earlier rank programs.
  void enrol(RankProgramId rank_program);

  void start_send(NodeRef ref);
  void post_receive(NodeRef ref);
  /// Starts a send whose receive the caller looks after.
  void send_unmatched(NodeRef ref);

  void handle_arrival(std::uint32_t transfer);
  void end_replayed_send(std::uint32_t message);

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
    /// Eight neighbours that send equally far mostly do so together, and get neighbouring buckets.
    std::size_t operator()(std::uint64_t pair) const {
      const std::uint64_t from = pair >> 32;
      return mix_bits((from / 8 << 32) + (pair - from) % (std::uint64_t{1} << 32)) + from % 8;
    }
  };
  enum class Handshake : std::uint8_t { awaited, travelling, done };
  struct Message {
    Key key;
    NodeRef send;
    NodeRef receive;
    Time sent;
    RouteId route;
    Handshake handshake = Handshake::done;
    bool arrived = false;
    bool awaits_receive = true;
  };

  static std::uint64_t pair_of(Rank from, Rank to) {
    return std::uint64_t{from.index()} << 32 | to.index();
  }

  std::vector<std::uint32_t> count_messages(RankProgramId rank_program);
  std::uint32_t message_for(NodeRef ref);
  RouteId route_between(Rank from, Rank to);
  [[nodiscard]] Allowance allowance_for(Rank from, Rank to, Bytes bytes) const;
  void start_transfer(std::uint32_t message, NodeRef by, Rank to, Bytes bytes);
  void send(std::uint32_t message, NodeRef ref);
  [[nodiscard]] std::span<const LinkId> reported_links(const Message& message) const;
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
