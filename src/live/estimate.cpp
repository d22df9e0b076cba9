#include "live/estimate.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "live/patterns.h"

namespace rankcast::live {

Time estimate_of(std::span<const wire::Call> calls, Communicators& communicators, Timer& timer) {
  Time end;
  const Timer::Done note_end = [&end](std::uint32_t, Time time) { end = std::max(end, time); };
  std::map<std::uint64_t, std::vector<wire::Call>> by_member;
  std::set<Rank> callers;
  for (const wire::Call& call : calls) {
    by_member[call.member].push_back(call);
    callers.insert(communicators.member(call.member).gpu);
  }
  std::map<GroupId, std::uint64_t> speaker;
  std::set<std::pair<GroupId, Rank>> in_a_round;
  std::size_t spare_group = communicators.groups().size();
  for (const auto& [handle, own] : by_member) {
    const Member& member = communicators.member(handle);
    const std::vector<Rank>& gpus = communicators.groups()[member.group.index()].members;
    if (in_a_round.contains({member.group, member.gpu})) {
      continue;
    }
    if (const Pattern pattern = pattern_of(own, gpus.size(), member.rank);
        pattern != Pattern::none) {
      const auto [ranks, nodes] =
          equivalent_of(pattern, mirrored(pattern, own, gpus.size(), member.rank));
      std::vector<Rank> round;
      for (const std::uint32_t rank : ranks) {
        in_a_round.emplace(member.group, round.emplace_back(gpus[rank]));
      }
      timer.start_collective(GroupId(spare_group++), round, nodes.front(), {}, note_end);
      continue;
    }
    for (const wire::Call& call : own) {
      Node node = node_of(call, gpus.size());
      if (wire::is_message(call)) {
        const Rank peer = gpus.at(call.root);
        const bool sends = std::exchange(node.kind, NodeKind::send) == NodeKind::send;
        if (sends || !callers.contains(peer)) {
          timer.start_send(sends ? member.gpu : peer, sends ? peer : member.gpu, node, {},
                           note_end);
        }
      } else if (speaker.try_emplace(member.group, handle).first->second == handle) {
        timer.start_collective(member.group, gpus, node, {}, note_end);
      }
    }
  }
  while (timer.next_instant()) {
    timer.step();
  }
  return end;
}

}  // namespace rankcast::live
