#include "engine/folding/solo_timings.h"

#include <algorithm>
#include <tuple>

namespace rankcast::folding {
namespace {

Role role_of_rank_program(const RankProgram& rank_program) {
  Role role;
  role.collectives.resize(rank_program.groups.size());
  role.sends.resize(rank_program.peers.size());
  role.talks_to.resize(rank_program.peers.size());
  role.simulated_bytes.resize(rank_program.peers.size());
  for (std::uint32_t index = 0; index < rank_program.program->nodes.size(); ++index) {
    const Node& node = rank_program.program->nodes[index];
    if (node.kind == NodeKind::collective) {
      role.collectives[node.slot].push_back(index);
    } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      role.talks_to[node.slot] = true;
    }
    if (node.kind == NodeKind::send && (*rank_program.costs)[index] == no_time) {
      role.sends[node.slot].push_back(index);
      role.simulated_bytes[node.slot] += node.bytes.value_or(Bytes());
    }
  }
  return role;
}

/// The one slot in which the rank uses the group, or none.
std::uint32_t slot_of(const SoloTimings& timings, Rank rank, GroupId group) {
  if (rank.index() >= timings.role_of.size()) {
    return none;
  }
  const std::vector<GroupId>& groups = timings.run.rank_programs[rank.index()].groups;
  for (std::uint32_t slot = 0; slot < groups.size(); ++slot) {
    if (groups[slot] == group && !timings.role(rank).collectives[slot].empty()) {
      return slot;
    }
  }
  return none;
}

std::shared_ptr<const plan::Schedule> ask(const SoloTimings& timings, GroupId id,
                                          const Call& call) {
  return timings.run.planner.schedule(
      {id, timings.run.groups[id.index()], *call.member_nodes.front(), call.member_nodes, 0});
}

bool ask_the_same(const Node* a, const Node* b) {
  return a == b || std::tie(a->collective, a->bytes, a->root, a->dimensions, a->pair_sizes,
                            a->plan_file, a->element_type, a->reduce_operator) ==
                       std::tie(b->collective, b->bytes, b->root, b->dimensions, b->pair_sizes,
                                b->plan_file, b->element_type, b->reduce_operator);
}

/// Calls that ask the same and get the same schedule on this group do so on all of its cast.
std::optional<GroupClass> cast_of(const SoloTimings& timings, GroupId id) {
  const std::vector<Rank>& members = timings.run.groups[id.index()].members;
  const std::vector<std::uint32_t>& slots = timings.groups[id.index()].slots;
  const auto nodes_of = [&](std::size_t member) -> const std::vector<std::uint32_t>& {
    return timings.role(members[member]).collectives[slots[member]];
  };
  GroupClass cast;
  std::map<std::shared_ptr<const plan::Schedule>, std::vector<std::uint32_t>> calls_with;
  for (std::size_t position = 0; position < nodes_of(0).size(); ++position) {
    Call call;
    bool replayed = false;
    for (std::size_t member = 0; member < members.size(); ++member) {
      if (nodes_of(member).size() != nodes_of(0).size()) {
        return std::nullopt;
      }
      const RankProgram& rank_program = timings.run.rank_programs[members[member].index()];
      call.member_nodes.push_back(&rank_program.program->nodes[nodes_of(member)[position]]);
      replayed = replayed || (*rank_program.costs)[nodes_of(member)[position]] != no_time;
    }
    if (replayed) {
      continue;
    }
    std::vector<std::uint32_t>& known = calls_with[ask(timings, id, call)];
    auto same = std::ranges::find_if(known, [&](std::uint32_t other) {
      return std::ranges::equal(call.member_nodes, cast.calls[other].member_nodes, ask_the_same);
    });
    if (same == known.end()) {
      same = known.insert(same, static_cast<std::uint32_t>(cast.calls.size()));
      cast.calls.push_back(call);
    }
    ++cast.calls[*same].count;
    cast.call_of[call.member_nodes.front()] = *same;
  }
  return cast;
}

bool find_casts(SoloTimings& timings) {
  std::vector<std::size_t> users(timings.groups.size());
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
      if (!timings.role(rank_program.rank).collectives[slot].empty()) {
        ++users[rank_program.groups[slot].index()];
      }
    }
  }
  Numbering<std::vector<std::uint32_t>> casts;
  for (std::size_t index = 0; index < timings.groups.size(); ++index) {
    if (users[index] == 0) {
      continue;
    }
    GroupTimings& group = timings.groups[index];
    std::vector<std::uint32_t> parts;
    for (const Rank rank : timings.run.groups[index].members) {
      group.slots.push_back(slot_of(timings, rank, GroupId(index)));
      if (group.slots.back() == none) {
        return false;
      }
      parts.insert(parts.end(), {timings.role_of[rank.index()], group.slots.back()});
    }
    if (users[index] != group.slots.size()) {
      return false;
    }
    group.cast = casts(parts);
    if (group.cast == timings.casts.size()) {
      std::optional<GroupClass> cast = cast_of(timings, GroupId(index));
      if (!cast) {
        return false;
      }
      timings.casts.push_back(std::move(*cast));
    }
  }
  return true;
}

bool time_calls(SoloTimings& timings, GroupId id) {
  GroupTimings& group = timings.groups[id.index()];
  for (const Call& call : timings.casts[group.cast].calls) {
    const auto schedule = ask(timings, id, call);
    group.schedules.push_back(schedule.get());
    group.times.push_back(timings.timer.time(id, timings.run.groups[id.index()], schedule));
    if (group.times.back().ends.empty()) {
      return false;
    }
  }
  return true;
}

void route_sends(SoloTimings& timings) {
  Router router(timings.run.cluster);
  Route route;
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    std::vector<RouteId>& routes = timings.route_of.emplace_back(rank_program.peers.size());
    for (std::size_t slot = 0; slot < routes.size(); ++slot) {
      if (!timings.role(rank_program.rank).sends[slot].empty()) {
        router.unicast(timings.run.cluster.gpu_of(rank_program.rank),
                       timings.run.cluster.gpu_of(rank_program.peers[slot]), 0, route);
        routes[slot] = timings.routes.add(route);
      }
    }
  }
}

}  // namespace

bool survey_roles(SoloTimings& timings) {
  using Key =
      std::tuple<const Program*, const std::vector<Time>*, double, Time, std::size_t, std::size_t>;
  Numbering<Key> roles;
  std::vector<const RankProgram*> first_rank_programs;
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    timings.role_of.push_back(
        roles({rank_program.program.get(), rank_program.costs.get(), rank_program.compute_scale,
               rank_program.start, rank_program.groups.size(), rank_program.peers.size()}));
    if (timings.role_of.back() == first_rank_programs.size()) {
      first_rank_programs.push_back(&rank_program);
    }
  }
  if (2 * first_rank_programs.size() > timings.run.rank_programs.size()) {
    return false;
  }
  for (const RankProgram* rank_program : first_rank_programs) {
    timings.roles.push_back(role_of_rank_program(*rank_program));
  }
  return true;
}

bool survey_traffic(SoloTimings& timings) {
  timings.groups.resize(timings.run.groups.size());
  if (!find_casts(timings)) {
    return false;
  }
  for (std::size_t group = 0; group < timings.groups.size(); ++group) {
    if (timings.groups[group].cast != none && !time_calls(timings, GroupId(group))) {
      return false;
    }
  }
  route_sends(timings);
  return true;
}

}  // namespace rankcast::folding
