#include "compat/nccl/server/rounds.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace rankcast::live {

RoundId Rounds::open(const Member& member, std::uint32_t ranks, std::span<const wire::Call> calls) {
  const Pattern pattern = pattern_of(calls, ranks, member.rank);
  if (pattern == Pattern::none || given_up_.contains(member.group)) {
    return {};
  }
  const RoundId id(opened_++);
  leader_of_[id] = id;
  by_leader_[id] = {pattern, member.group, {{member.rank, id}}, calls.size()};
  return id;
}

Rounds::Round* Rounds::undecided(RoundId id) {
  const auto found = leader_of_.find(id);
  return found == leader_of_.end() ? nullptr : &by_leader_.at(found->second);
}

Rounds::Sends Rounds::close(RoundId id) {
  if (undecided(id) == nullptr) {
    return {};
  }
  Round round = std::move(by_leader_.extract(leader_of_.at(id)).mapped());
  for (const auto& [rank, own] : round.ids) {
    leader_of_.erase(own);
  }
  return std::move(round.held);
}

Rounds::Sends Rounds::link(RoundId of_send, RoundId of_receive) {
  Round* larger = undecided(of_send);
  Round* smaller = undecided(of_receive);
  if (larger == smaller) {
    return {};
  }
  const bool alike = larger != nullptr && smaller != nullptr && larger->pattern == smaller->pattern;
  if (alike && larger->ids.size() < smaller->ids.size()) {
    std::swap(larger, smaller);
  }
  if (!alike || std::ranges::any_of(smaller->ids, [&](const auto& entry) {
        return larger->ids.contains(entry.first);
      })) {
    Sends freed = close(of_send);
    std::ranges::copy(close(of_receive), std::back_inserter(freed));
    return freed;
  }
  const RoundId leader = leader_of_.at(larger->ids.begin()->second);
  const Round joining =
      std::move(by_leader_.extract(leader_of_.at(smaller->ids.begin()->second)).mapped());
  for (const auto& [rank, own] : joining.ids) {
    larger->ids[rank] = own;
    leader_of_[own] = leader;
  }
  larger->unmet_calls += joining.unmet_calls;
  std::ranges::copy(joining.held, std::back_inserter(larger->held));
  return {};
}

bool Rounds::hold(RoundId id, const MessageKey& send) {
  Round* round = undecided(id);
  if (round != nullptr) {
    round->held.push_back(send);
  }
  return round != nullptr;
}

Rounds::Complete Rounds::meet(RoundId id) {
  Round* round = undecided(id);
  if (round == nullptr) {
    return {};
  }
  round->unmet_calls -= 2;
  return round->unmet_calls == 0 ? Complete{round->pattern, close(id)} : Complete{};
}

Rounds::Sends Rounds::give_up(GroupId group) {
  given_up_.insert(group);
  Sends freed;
  for (auto next = by_leader_.begin(); next != by_leader_.end();) {
    if (const auto entry = next++; entry->second.group == group) {
      std::ranges::copy(close(entry->first), std::back_inserter(freed));
    }
  }
  return freed;
}

std::set<GroupId> Rounds::holders() const {
  std::set<GroupId> groups;
  for (const auto& [leader, round] : by_leader_) {
    if (!round.held.empty()) {
      groups.insert(round.group);
    }
  }
  return groups;
}

}  // namespace rankcast::live
