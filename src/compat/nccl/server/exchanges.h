#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "compat/nccl/server/communicators.h"
#include "compat/nccl/server/data/races.h"
#include "compat/nccl/server/rounds.h"
#include "compat/nccl/server/streams.h"
#include "compat/nccl/server/timer.h"

namespace rankcast::live {

/// The parts of a session that communication works on.
struct SessionParts {
  Graph& graph;
  Streams& streams;
  Memory& memory;
  Communicators& communicators;
  Timer& timer;
  Warnings& warnings;
  bool moves_data = true;
};

/// Pairs up the ranks' collectives and messages, moves their data, and has them timed.
class Exchanges {
 public:
  explicit Exchanges(SessionParts parts) : parts_(parts), races_(parts.graph, parts.warnings) {}

  /// Queues the calls of one group, or none of them. Throws an Error for what would hang or corrupt
  /// data on real GPUs.
  void launch(ThreadId thread, std::span<const wire::Call> calls);
  /// Cancels what waits for a call of this member, and what it waits for itself.
  void abort(const Member& member, std::string_view function = "ncclCommAbort");
  /// For when nothing else can go on. A ring's far ranks may be waiting for what its near ones do
  /// next, and then it is no collective. False if no send was held for a round.
  bool release_held_sends();

  void list_stalls(std::vector<Stall>& stalls) const;
  [[nodiscard]] bool has_sent_messages() const { return !sends_.empty(); }

 private:
  using MeetingKey = std::pair<GroupId, std::uint64_t>;
  struct Meeting {
    std::vector<Contribution> members;
    std::uint32_t first_caller = 0;
    std::size_t called = 0;
    std::size_t ready = 0;
  };

  struct Message {
    Contribution send;
    Contribution receive;
    std::optional<Time> arrival;
  };

  Contribution prepare(ThreadId thread, const wire::Call& call);
  void check_buffers(const wire::Call& call, const Member& member);
  void check_partners(std::span<const wire::Call> calls);
  OpId add_collective(Contribution part, Operation operation);
  OpId add_message(Contribution part, Operation operation);
  void warn_if_ungrouped(const Contribution& first, const Contribution& second);
  void reach_collective(MeetingKey key, std::uint32_t rank);
  void start_collectives(GroupId group, std::span<const Meeting> meetings);
  void reach_message(const MessageKey& key, bool by_sender);
  void start_sends(const Rounds::Sends& sends);
  void start_round(const Rounds::Complete& round);
  void end_if_delivered(const MessageKey& key);
  void cancel(const Contribution& part, std::uint32_t aborted_rank, std::string_view function);
  void add_stall(GroupId group, std::span<const Contribution> parts,
                 std::span<const std::uint32_t> ranks, std::vector<Stall>& stalls) const;

  SessionParts parts_;
  Races races_;
  Rounds rounds_;
  /// Rounds count down, so that they never take the position of a communicator's own collective.
  std::uint64_t round_position_ = std::numeric_limits<std::uint64_t>::max();
  std::map<MeetingKey, Meeting> meetings_;
  /// Those that are ready, until the last of their ncclGroup is.
  std::map<GroupId, std::vector<Meeting>> grouped_;
  std::map<MessageKey, Message> messages_;
  std::map<Channel, std::uint64_t> sends_;
  std::map<Channel, std::uint64_t> receives_;
};

}  // namespace rankcast::live
