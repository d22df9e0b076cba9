#include "engine/folding/survey.h"

#include <algorithm>
#include <tuple>

namespace rankcast::folding {
namespace {

Role role_of_job(const Job& job) {
  Role role;
  role.collectives.resize(job.groups.size());
  role.sends.resize(job.peers.size());
  role.talks_to.resize(job.peers.size());
  role.simulated_bytes.resize(job.peers.size());
  for (std::uint32_t index = 0; index < job.program->nodes.size(); ++index) {
    const Node& node = job.program->nodes[index];
    if (node.kind == NodeKind::collective) {
      role.collectives[node.slot].push_back(index);
    } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      role.talks_to[node.slot] = true;
    }
    if (node.kind == NodeKind::send && (*job.costs)[index] == no_time) {
      role.sends[node.slot].push_back(index);
      role.simulated_bytes[node.slot] += node.bytes.value_or(Bytes());
    }
  }
  return role;
}

/// The one slot in which the rank uses the group, or none.
std::uint32_t slot_of(const Survey& survey, Rank rank, GroupId group) {
  if (rank.index() >= survey.role_of.size()) {
    return none;
  }
  const std::vector<GroupId>& groups = survey.run.jobs[rank.index()].groups;
  for (std::uint32_t slot = 0; slot < groups.size(); ++slot) {
    if (groups[slot] == group && !survey.role(rank).collectives[slot].empty()) {
      return slot;
    }
  }
  return none;
}

std::shared_ptr<const plan::Schedule> ask(const Survey& survey, GroupId id, const Call& call) {
  return survey.run.planner.schedule(
      {id, survey.run.groups[id.index()], *call.member_nodes.front(), call.member_nodes, 0});
}

bool ask_the_same(const Node* a, const Node* b) {
  return a == b ||
         std::tie(a->collective, a->bytes, a->root, a->dimensions, a->pair_sizes, a->plan_file) ==
             std::tie(b->collective, b->bytes, b->root, b->dimensions, b->pair_sizes, b->plan_file);
}

/// Calls that ask the same and get the same schedule on this group do so on all of its cast.
std::optional<Cast> cast_of(const Survey& survey, GroupId id) {
  const std::vector<Rank>& members = survey.run.groups[id.index()].members;
  const std::vector<std::uint32_t>& slots = survey.groups[id.index()].slots;
  const auto nodes_of = [&](std::size_t member) -> const std::vector<std::uint32_t>& {
    return survey.role(members[member]).collectives[slots[member]];
  };
  Cast cast;
  std::map<std::shared_ptr<const plan::Schedule>, std::vector<std::uint32_t>> calls_with;
  for (std::size_t position = 0; position < nodes_of(0).size(); ++position) {
    Call call;
    bool replayed = false;
    for (std::size_t member = 0; member < members.size(); ++member) {
      if (nodes_of(member).size() != nodes_of(0).size()) {
        return std::nullopt;
      }
      const Job& job = survey.run.jobs[members[member].index()];
      call.member_nodes.push_back(&job.program->nodes[nodes_of(member)[position]]);
      replayed = replayed || (*job.costs)[nodes_of(member)[position]] != no_time;
    }
    if (replayed) {
      continue;
    }
    std::vector<std::uint32_t>& known = calls_with[ask(survey, id, call)];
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

bool find_casts(Survey& survey) {
  std::vector<std::size_t> users(survey.groups.size());
  for (const Job& job : survey.run.jobs) {
    for (std::size_t slot = 0; slot < job.groups.size(); ++slot) {
      if (!survey.role(job.rank).collectives[slot].empty()) {
        ++users[job.groups[slot].index()];
      }
    }
  }
  Numbering<std::vector<std::uint32_t>> casts;
  for (std::size_t index = 0; index < survey.groups.size(); ++index) {
    if (users[index] == 0) {
      continue;
    }
    GroupSurvey& group = survey.groups[index];
    std::vector<std::uint32_t> parts;
    for (const Rank rank : survey.run.groups[index].members) {
      group.slots.push_back(slot_of(survey, rank, GroupId(index)));
      if (group.slots.back() == none) {
        return false;
      }
      parts.insert(parts.end(), {survey.role_of[rank.index()], group.slots.back()});
    }
    if (users[index] != group.slots.size()) {
      return false;
    }
    group.cast = casts(parts);
    if (group.cast == survey.casts.size()) {
      std::optional<Cast> cast = cast_of(survey, GroupId(index));
      if (!cast) {
        return false;
      }
      survey.casts.push_back(std::move(*cast));
    }
  }
  return true;
}

bool time_calls(Survey& survey, GroupId id) {
  GroupSurvey& group = survey.groups[id.index()];
  for (const Call& call : survey.casts[group.cast].calls) {
    const auto schedule = ask(survey, id, call);
    group.schedules.push_back(schedule.get());
    group.times.push_back(survey.timer.time(id, survey.run.groups[id.index()], schedule));
    if (group.times.back().ends.empty()) {
      return false;
    }
  }
  return true;
}

void route_sends(Survey& survey) {
  Router router(survey.run.cluster);
  Route route;
  for (const Job& job : survey.run.jobs) {
    std::vector<RouteId>& routes = survey.route_of.emplace_back(job.peers.size());
    for (std::size_t slot = 0; slot < routes.size(); ++slot) {
      if (!survey.role(job.rank).sends[slot].empty()) {
        router.unicast(job.rank, job.peers[slot], 0, route);
        routes[slot] = survey.routes.add(route);
      }
    }
  }
}

}  // namespace

bool survey_roles(Survey& survey) {
  using Key =
      std::tuple<const Program*, const std::vector<Time>*, double, Time, std::size_t, std::size_t>;
  Numbering<Key> roles;
  std::vector<const Job*> first_jobs;
  for (const Job& job : survey.run.jobs) {
    survey.role_of.push_back(roles({job.program.get(), job.costs.get(), job.compute_scale,
                                    job.start, job.groups.size(), job.peers.size()}));
    if (survey.role_of.back() == first_jobs.size()) {
      first_jobs.push_back(&job);
    }
  }
  if (2 * first_jobs.size() > survey.run.jobs.size()) {
    return false;
  }
  for (const Job* job : first_jobs) {
    survey.roles.push_back(role_of_job(*job));
  }
  return true;
}

bool survey_traffic(Survey& survey) {
  survey.groups.resize(survey.run.groups.size());
  if (!find_casts(survey)) {
    return false;
  }
  for (std::size_t group = 0; group < survey.groups.size(); ++group) {
    if (survey.groups[group].cast != none && !time_calls(survey, GroupId(group))) {
      return false;
    }
  }
  route_sends(survey);
  return true;
}

}  // namespace rankcast::folding
