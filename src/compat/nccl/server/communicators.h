#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "compat/nccl/server/data/contribution.h"
#include "workload/workload.h"

namespace rankcast::live {

/// One rank's handle of a communicator.
struct Member {
  enum class State : std::uint8_t { forming, active, destroyed, aborted, exited };

  Rank gpu;
  pid_t process = 0;
  ThreadId user;  ///< The thread that last used it.
  State state = State::forming;
  GroupId group;  ///< Once formed.
  std::uint32_t rank = 0;
  wire::Rejection fault{wire::Status::ok, {}};  ///< Its asynchronous error.
  OpId tail;                                    ///< Its calls run in order, on whatever stream.
  std::uint64_t collectives = 0;
  std::uint64_t splits = 0;
  std::map<std::vector<std::int32_t>, std::uint64_t> shrinks;  ///< By the excluded ranks.
};

/// A call that cannot go on.
struct Stall {
  std::string text;
  std::vector<const Member*> absent;  ///< Null for a rank of which nothing is known.
};

/// "rank 3", "ranks 0-2, 5".
std::string rank_list(std::span<const std::uint32_t> ranks);

/// Forms communicators. Joining never waits: a member is `forming` until all have come.
class Communicators {
 public:
  /// Each returns a handle.
  std::uint64_t join(Member member, std::uint64_t token, std::int64_t ranks, std::int64_t rank);
  std::uint64_t split(Member& parent, std::int64_t colour, std::int64_t key);
  std::uint64_t shrink(Member& parent, const std::vector<std::int32_t>& excluded);

  /// A group of these ranks of a communicator, in this order, of which the program has no handle.
  GroupId group_within(GroupId parent, const std::vector<std::uint32_t>& ranks);

  Member& member(std::uint64_t handle);
  [[nodiscard]] const std::vector<Member*>& members_of(GroupId group) const {
    return members_of_[group.index()];
  }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  /// "the communicator of GPUs 0-7".
  [[nodiscard]] std::string name_of(GroupId group) const;
  /// Those with several ranks, of which one is still active.
  [[nodiscard]] std::size_t count_in_use() const;

  void end_process(pid_t process);
  void list_stalls(std::vector<Stall>& stalls) const;

 private:
  struct Arrival {
    Member* member = nullptr;
    std::int64_t colour = 0;  ///< Negative for a rank that joins nothing.
    std::int64_t key = 0;
  };
  struct Gathering {
    std::string function;
    GroupId parent;
    std::size_t expected = 0;
    std::vector<std::int32_t> excluded;
    std::map<std::uint32_t, Arrival> arrivals;  ///< By rank; in the parent, if there is one.
  };
  /// The parent, the ranks left out of it, and a unique id's token or a count of earlier calls.
  using Key = std::tuple<GroupId, std::vector<std::int32_t>, std::uint64_t>;

  std::uint64_t derive(const Member& parent, const Key& key, const char* function, Arrival arrival);
  void form_if_complete(const Key& key);
  void form(std::span<const Arrival> arrivals);

  std::deque<Member> members_;
  std::vector<Group> groups_;
  std::vector<std::vector<Member*>> members_of_;
  std::map<Key, Gathering> gatherings_;
  std::map<std::pair<GroupId, std::vector<std::uint32_t>>, GroupId> groups_within_;
};

/// Says why these ranks are not there, for a stall's text.
std::string excuse_of(std::span<const Member* const> absent);

}  // namespace rankcast::live
