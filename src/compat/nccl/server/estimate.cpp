#include "compat/nccl/server/estimate.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "compat/nccl/server/data/patterns.h"
#include "compat/nccl/server/fusion.h"

namespace rankcast::live {
namespace {

/// The calls on one communicator, by rank.
using RankCalls = std::map<std::uint32_t, std::vector<wire::Call>>;
using RankPair = std::pair<std::uint32_t, std::uint32_t>;

/// The messages from one rank to another, as each end has them.
struct Postings {
  std::vector<Bytes> sent;
  std::vector<Bytes> received;
};

/// Ranks of the group that messages link together.
struct LinkedRanks {
  std::set<std::uint32_t> ranks;
  std::vector<Delivery> deliveries;
  Pattern pattern = Pattern::none;  ///< If all of them have it, as in Rounds.
  bool is_whole = true;             ///< The group holds both ends of every message.
};

class MessageLinks {
 public:
  MessageLinks(const RankCalls& calls, std::uint32_t ranks) : calls_(calls), ranks_(ranks) {
    for (const auto& [rank, own] : calls) {
      for (const wire::Call& call : own) {
        if (call.function == wire::Function::send) {
          postings_[{rank, call.root}].sent.push_back(payload_of(call));
        } else if (call.function == wire::Function::receive) {
          postings_[{call.root, rank}].received.push_back(payload_of(call));
        }
      }
    }
  }

  [[nodiscard]] LinkedRanks around(std::uint32_t first) const {
    LinkedRanks linked{.ranks = {first}, .pattern = pattern_of(calls_.at(first), ranks_, first)};
    std::set<RankPair> pairs;
    for (std::vector<std::uint32_t> open{first}; !open.empty();) {
      const std::uint32_t rank = open.back();
      open.pop_back();
      if (pattern_of(calls_.at(rank), ranks_, rank) != linked.pattern) {
        linked.pattern = Pattern::none;
      }
      for (const wire::Call& call : calls_.at(rank)) {
        if (!wire::is_message(call)) {
          continue;
        }
        const auto peer = static_cast<std::uint32_t>(call.root);
        pairs.insert(call.function == wire::Function::send ? RankPair(rank, peer)
                                                           : RankPair(peer, rank));
        if (calls_.contains(peer) && linked.ranks.insert(peer).second) {
          open.push_back(peer);
        }
      }
    }
    for (const RankPair& pair : pairs) {
      add_deliveries(pair, linked);
    }
    return linked;
  }

 private:
  void add_deliveries(const RankPair& pair, LinkedRanks& linked) const {
    const auto& [sent, received] = postings_.at(pair);
    for (const Bytes bytes : sent.size() < received.size() ? received : sent) {
      linked.deliveries.push_back({pair.first, pair.second, bytes});
    }
    if (sent.size() != received.size()) {
      linked.is_whole = false;
      if (calls_.contains(pair.first) && calls_.contains(pair.second)) {
        linked.pattern = Pattern::none;  // One of them needs a second group.
      }
    }
  }

  const RankCalls& calls_;
  std::uint32_t ranks_;
  std::map<RankPair, Postings> postings_;
};

/// The messages between absent ranks mirror those of the first rank that is there.
std::vector<Delivery> with_absent_ranks(const LinkedRanks& linked, const RankCalls& calls,
                                        std::uint32_t ranks) {
  const std::uint32_t first = *linked.ranks.begin();
  std::vector<Delivery> guessed = mirrored(linked.pattern, calls.at(first), ranks, first);
  if (linked.pattern == Pattern::all_pairs) {
    std::erase_if(guessed, [&](const Delivery& delivery) {
      return calls.contains(delivery.from) || calls.contains(delivery.to);
    });
    guessed.insert(guessed.end(), linked.deliveries.begin(), linked.deliveries.end());
  }
  return guessed;
}

class Estimator {
 public:
  Estimator(Timer& timer, std::size_t groups) : timer_(timer), spare_group_(groups) {}

  void start_collectives(GroupId group, std::span<const Rank> gpus, const RankCalls& calls) {
    const auto speaker = std::ranges::find_if(calls, [](const auto& entry) {
      return !std::ranges::all_of(entry.second, wire::is_message);
    });
    if (speaker == calls.end()) {
      return;
    }
    std::vector<Node> nodes;
    for (const wire::Call& call : speaker->second) {
      if (!wire::is_message(call)) {
        nodes.push_back(node_of(call, gpus.size()));
      }
    }
    const std::size_t at_once = timer_.fuses_groups() ? nodes.size() : 1;
    for (std::size_t first = 0; first < nodes.size(); first += at_once) {
      for (const Fused& fused : fuse(std::span(nodes).subspan(first, at_once))) {
        timer_.start_collective(group, gpus, fused.node, {}, note_end_);
      }
    }
  }

  void start_messages(std::span<const Rank> gpus, const RankCalls& calls) {
    const MessageLinks links(calls, gpus.size());
    std::set<std::uint32_t> seen;
    std::set<std::uint32_t> in_a_guess;
    for (const auto& [rank, own] : calls) {
      if (seen.contains(rank)) {
        continue;
      }
      const LinkedRanks linked = links.around(rank);
      seen.insert(linked.ranks.begin(), linked.ranks.end());
      if (linked.pattern == Pattern::none) {
        for (const auto& [from, to, bytes] : linked.deliveries) {
          timer_.start_send(gpus, gpus[from], gpus[to], {.kind = NodeKind::send, .bytes = bytes},
                            {}, note_end_);
        }
      } else if (linked.is_whole) {
        start_round(gpus, equivalent_of(linked.pattern, linked.deliveries));
      } else if (!in_a_guess.contains(rank)) {
        const Equivalent round =
            equivalent_of(linked.pattern, with_absent_ranks(linked, calls, gpus.size()));
        in_a_guess.insert(round.ranks.begin(), round.ranks.end());
        start_round(gpus, round);
      }
    }
  }

  Time run() {
    while (timer_.next_instant()) {
      timer_.step();
    }
    return end_;
  }

 private:
  void start_round(std::span<const Rank> gpus, const Equivalent& round) {
    std::vector<Rank> members;
    members.reserve(round.ranks.size());
    for (const std::uint32_t rank : round.ranks) {
      members.push_back(gpus[rank]);
    }
    timer_.start_collective(GroupId(spare_group_++), members, round.nodes.front(), {}, note_end_);
  }

  Timer& timer_;
  std::size_t spare_group_;
  Time end_;
  Timer::Done note_end_ = [this](std::uint32_t, Time time) { end_ = std::max(end_, time); };
};

}  // namespace

Time estimate_of(std::span<const wire::Call> calls, Communicators& communicators, Timer& timer) {
  std::map<GroupId, RankCalls> by_group;
  for (const wire::Call& call : calls) {
    const Member& member = communicators.member(call.member);
    by_group[member.group][member.rank].push_back(call);
  }
  Estimator estimator(timer, communicators.groups().size());
  for (const auto& [group, own] : by_group) {
    const std::vector<Rank>& gpus = communicators.groups()[group.index()].members;
    estimator.start_collectives(group, gpus, own);
    estimator.start_messages(gpus, own);
  }
  return estimator.run();
}

}  // namespace rankcast::live
