#include "plan/all_pairs.h"

#include <fmt/core.h>

#include <span>

#include "base/error.h"
#include "base/text.h"

namespace rankcast::plan {
namespace {

/// With their routes and flows, about 16 GiB.
constexpr std::int64_t most_written_pairs = std::int64_t{1} << 25;

class PatternWriter {
 public:
  PatternWriter(const Schedule& pattern, std::uint32_t members)
      : pattern_(pattern), schedule_(pattern) {
    schedule_.members = members;
    schedule_.lanes.clear();
    schedule_.ops.clear();
    schedule_.paths.clear();
    schedule_.counters.clear();
    schedule_.member_sets.clear();
    schedule_.step_of_op.clear();
  }

  void add_member(std::uint32_t member, std::span<const PatternPeer> peers) {
    schedule_.counters.insert(schedule_.counters.end(), pattern_.counters.begin(),
                              pattern_.counters.end());
    for (const LaneOps& lane : pattern_.lanes) {
      const auto first = static_cast<std::uint32_t>(schedule_.ops.size());
      for (std::uint32_t index = lane.first_op; index < lane.end_op; ++index) {
        written_at_[index] = static_cast<std::uint32_t>(schedule_.ops.size());
        Op op = pattern_.ops[index];
        if (op.kind == OpKind::transfer) {
          add_transfers(member, peers, op, pattern_.ops[++index]);
          continue;
        }
        op.counter = counter_of(member, op.counter);
        op.target = op.kind == OpKind::repeat ? written_at_[op.target] : 0;
        schedule_.ops.push_back(op);
      }
      schedule_.lanes.push_back({member, first, static_cast<std::uint32_t>(schedule_.ops.size())});
    }
  }

  Schedule take() && { return std::move(schedule_); }

 private:
  [[nodiscard]] std::uint32_t counter_of(std::uint32_t member, std::uint32_t counter) const {
    const auto each = static_cast<std::uint32_t>(pattern_.counters.size());
    return counter == no_counter ? no_counter : member * each + counter;
  }

  void add_transfers(std::uint32_t member, std::span<const PatternPeer> peers, const Op& in_node,
                     const Op& elsewhere) {
    for (const PatternPeer& peer : peers) {
      Op op = peer.is_in_node ? in_node : elsewhere;
      Path path = pattern_.paths[op.target];
      path.from = member;
      path.to = peer.member;
      path.channel += peer.channel;
      op.target = static_cast<std::uint32_t>(schedule_.paths.size());
      op.counter = counter_of(peer.member, op.counter);
      op.sent_counter = counter_of(member, op.sent_counter);
      schedule_.paths.push_back(path);
      schedule_.ops.push_back(op);
    }
  }

  const Schedule& pattern_;
  Schedule schedule_;
  /// By op of the pattern: where the present member's copy begins.
  std::vector<std::uint32_t> written_at_ = std::vector<std::uint32_t>(pattern_.ops.size());
};

}  // namespace

std::vector<std::uint32_t> nodes_in_pattern(const Schedule& pattern) {
  std::vector<std::uint32_t> node_of(pattern.members);
  for (std::uint32_t node = 0; node < pattern.member_sets.size(); ++node) {
    for (const std::uint32_t member : pattern.member_sets[node]) {
      node_of[member] = node;
    }
  }
  return node_of;
}

Schedule write_out(
    const Schedule& pattern, std::uint32_t members,
    const std::function<void(std::uint32_t, std::vector<PatternPeer>&)>& list_peers) {
  PatternWriter writer(pattern, members);
  std::vector<PatternPeer> peers;
  for (std::uint32_t member = 0; member < members; ++member) {
    peers.clear();
    list_peers(member, peers);
    writer.add_member(member, peers);
  }
  return std::move(writer).take();
}

std::shared_ptr<const Schedule> in_full(const std::shared_ptr<const Schedule>& schedule) {
  if (!is_pair_pattern(*schedule)) {
    return schedule;
  }
  const std::uint32_t members = schedule->members;
  if (std::int64_t{members} * (members - 1) > most_written_pairs) {
    refuse(schedule->algorithm,
           fmt::format("on {} it has a message for each pair, which must be simulated one by one "
                       "here and would not fit in memory",
                       counted(members, "rank")),
           "use fewer ranks, or --algorithm hierarchical");
  }
  const std::vector<std::uint32_t> node_of = nodes_in_pattern(*schedule);
  return std::make_shared<const Schedule>(
      write_out(*schedule, members, [&](std::uint32_t member, std::vector<PatternPeer>& peers) {
        for (std::uint32_t distance = 1; distance < members; ++distance) {
          const std::uint32_t peer = (member + distance) % members;
          peers.push_back({peer, node_of[peer] == node_of[member]});
        }
      }));
}

}  // namespace rankcast::plan
