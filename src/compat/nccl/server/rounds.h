#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "compat/nccl/server/communicators.h"
#include "compat/nccl/server/data/patterns.h"

namespace rankcast::live {

/// The messages from one rank of a communicator to another.
struct Channel {
  GroupId group;
  std::uint32_t from = 0;
  std::uint32_t to = 0;

  friend auto operator<=>(const Channel&, const Channel&) = default;
};

/// A channel, and a position among its messages.
using MessageKey = std::pair<Channel, std::uint64_t>;

/// Decides which messages are timed as one collective. A round is the groups that messages link
/// together. It becomes a collective if each rank has one group in it, all of one pattern. Until
/// that is known, its sends are held. The outcome does not depend on the order of the ranks' calls.
class Rounds {
 public:
  using Sends = std::vector<MessageKey>;
  struct Complete {
    Pattern pattern = Pattern::none;
    Sends sends;
  };

  /// For the calls that a member makes in one group. Not valid if they have no pattern.
  RoundId open(const Member& member, std::uint32_t ranks, std::span<const wire::Call> calls);
  /// A send has been paired with its receive. Returns the sends that now go on their own.
  Sends link(RoundId of_send, RoundId of_receive);
  /// False if this send, which is ready, goes on its own.
  bool hold(RoundId id, const MessageKey& send);
  /// Both ends of a message are ready. The result has a pattern if that was the round's last.
  Complete meet(RoundId id);

  /// Lets go of a round's sends.
  Sends close(RoundId id);
  /// Lets go of a communicator's sends, now and for good.
  Sends give_up(GroupId group);
  /// The communicators that have sends held.
  [[nodiscard]] std::set<GroupId> holders() const;

 private:
  struct Round {
    Pattern pattern = Pattern::none;
    GroupId group;
    std::map<std::uint32_t, RoundId> ids;  ///< By rank.
    std::size_t unmet_calls = 0;
    Sends held;
  };

  /// Null once it is decided.
  Round* undecided(RoundId id);

  std::map<RoundId, RoundId> leader_of_;
  std::map<RoundId, Round> by_leader_;
  std::set<GroupId> given_up_;
  std::uint32_t opened_ = 0;
};

}  // namespace rankcast::live
