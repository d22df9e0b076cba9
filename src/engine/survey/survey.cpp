#include "engine/survey/survey.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cluster/changes.h"
#include "engine/survey/numbering.h"
#include "engine/survey/rivals.h"

namespace rankcast::engine {
namespace {

/// Whether ranks affect each other only through their collectives and messages, in ways that do
/// not depend on their numbers.
bool allow_a_survey(const Rules& rules) {
  const RemoteMemory::Sharing sharing = rules.remote_memory.sharing;
  return rules.rendezvous && rules.capabilities().cuts_through && rules.capabilities().replayable &&
         rules.receive_handshake == Bytes() && sharing != RemoteMemory::Sharing::per_node &&
         sharing != RemoteMemory::Sharing::pool;
}

Role describe_role(const RankProgram& rank_program) {
  Role role;
  role.collectives.resize(rank_program.groups.size());
  role.peers.resize(rank_program.peers.size());
  for (std::uint32_t index = 0; index < rank_program.program->nodes.size(); ++index) {
    const Node& node = rank_program.program->nodes[index];
    if (node.kind == NodeKind::collective) {
      role.collectives[node.slot].push_back(index);
    } else if (node.kind == NodeKind::receive) {
      role.peers[node.slot].receives = true;
    } else if (node.kind == NodeKind::send) {
      role.peers[node.slot].sends = true;
      if ((*rank_program.costs)[index] == no_time) {
        role.peers[node.slot].simulated_sizes.insert(node.bytes.value_or(Bytes()));
      }
    }
  }
  return role;
}

bool ask_the_same(const Node* a, const Node* b) {
  const auto question = [](const Node* node) {
    return std::tie(node->collective, node->bytes, node->root, node->dimensions, node->pair_sizes,
                    node->plan_file, node->element_type, node->reduce_operator);
  };
  return a == b || question(a) == question(b);
}

double transfers_of(const plan::Schedule& schedule) {
  std::vector<double> before{0};  // By op: the transfers up to it, with all passes of ended loops.
  for (const plan::Op& op : schedule.ops) {
    const double added =
        op.kind == plan::OpKind::repeat
            ? (before.back() - before[op.target]) * static_cast<double>(op.amount - 1)
            : static_cast<double>(op.kind == plan::OpKind::transfer);
    before.push_back(before.back() + added);
  }
  return before.back();
}

/// Groups of one cast run their all-to-alls together, and a long collective meets whatever else
/// uses its links. Other calls are mostly left alone.
double contended_transfers_of(const Cast& cast, const PlannedGroup& group, bool meets_its_like,
                              std::map<const plan::Schedule*, double>& known) {
  constexpr double long_collective = 1e5;
  const auto members = static_cast<double>(cast.slots.size());
  double transfers = 0;
  for (std::size_t index = 0; index < cast.calls.size(); ++index) {
    const plan::Schedule& schedule = *group.calls[index].schedule;
    double each = 0;
    if (cast.calls[index].member_nodes.front()->collective == Collective::alltoall) {
      each = meets_its_like ? members * (members - 1) : 0;
    } else {
      const auto [entry, is_new] = known.try_emplace(&schedule);
      entry->second = is_new ? transfers_of(schedule) : entry->second;
      each = entry->second >= long_collective ? entry->second : 0;
    }
    transfers += each * static_cast<double>(cast.calls[index].count);
  }
  return transfers;
}

}  // namespace

Survey::Survey(BatchRun given)
    : run(std::move(given)), traffic(run.cluster, run.options.rules.network, run.groups.size()) {}

std::shared_ptr<const Survey> Survey::of(const BatchRun& run) {
  if (!allow_a_survey(run.options.rules)) {
    return nullptr;
  }
  auto survey = std::make_shared<Survey>(run);
  if (!survey->find_roles() || !survey->find_casts()) {
    return nullptr;
  }
  survey->timer_ = std::make_unique<SoloTimer>(run.cluster, run.options);
  survey->contended_links.resize(run.groups.size());
  survey->changing_links.resize(run.groups.size());
  for (std::size_t group = 0; group < run.groups.size(); ++group) {
    if (survey->cast_of[group] != none && !survey->time_calls(GroupId(group))) {
      return nullptr;
    }
  }
  survey->route_pairs();
  survey->find_lone_groups();
  if (!survey->allow_for_changes()) {
    return nullptr;
  }
  find_rivals(*survey);
  survey->run.options.planned = &survey->traffic;
  return survey;
}

bool Survey::find_roles() {
  Numbering<std::tuple<const Program*, const std::vector<Time>*, std::size_t, std::size_t>> numbers;
  std::vector<const RankProgram*> first_of_role;
  for (const RankProgram& rank_program : run.rank_programs) {
    role_of.push_back(numbers({rank_program.program.get(), rank_program.costs.get(),
                               rank_program.groups.size(), rank_program.peers.size()}));
    if (role_of.back() == first_of_role.size()) {
      first_of_role.push_back(&rank_program);
    }
  }
  if (2 * first_of_role.size() > run.rank_programs.size() ||
      run.rank_programs.size() > run.cluster.gpus.size()) {
    return false;
  }
  for (const RankProgram* rank_program : first_of_role) {
    roles.push_back(describe_role(*rank_program));
  }
  return true;
}

/// The first slot in which the rank uses the group, or none.
std::uint32_t Survey::slot_of(Rank rank, GroupId group) const {
  if (rank.index() >= role_of.size()) {
    return none;
  }
  const std::vector<GroupId>& groups = run.rank_programs[rank.index()].groups;
  for (std::uint32_t slot = 0; slot < groups.size(); ++slot) {
    if (groups[slot] == group && !role(rank).collectives[slot].empty()) {
      return slot;
    }
  }
  return none;
}

bool Survey::find_casts() {
  std::vector<std::size_t> users(run.groups.size());
  for (const RankProgram& rank_program : run.rank_programs) {
    for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
      if (!role(rank_program.rank).collectives[slot].empty()) {
        ++users[rank_program.groups[slot].index()];
      }
    }
  }
  cast_of.assign(run.groups.size(), none);
  Numbering<std::pair<std::vector<std::uint32_t>, std::vector<std::uint32_t>>> numbers;
  std::pair<std::vector<std::uint32_t>, std::vector<std::uint32_t>> key;
  auto& [member_roles, slots] = key;
  for (std::size_t group = 0; group < run.groups.size(); ++group) {
    if (users[group] == 0) {
      continue;
    }
    member_roles.clear();
    slots.clear();
    for (const Rank rank : run.groups[group].members) {
      slots.push_back(slot_of(rank, GroupId(group)));
      if (slots.back() == none) {
        return false;
      }
      member_roles.push_back(role_of[rank.index()]);
    }
    cast_of[group] = numbers(key);
    if (users[group] != slots.size() ||
        (cast_of[group] == casts.size() && !add_cast(GroupId(group), slots))) {
      return false;
    }
  }
  return true;
}

std::shared_ptr<const plan::Schedule> Survey::ask(GroupId id, const Cast::Call& call,
                                                  std::uint64_t count) const {
  return run.planner.schedule(
      {id, run.groups[id.index()], *call.member_nodes.front(), call.member_nodes, count});
}

/// Calls that ask the same and get the same schedule on this group do so on all of its cast.
bool Survey::add_cast(GroupId id, std::vector<std::uint32_t> slots) {
  const std::vector<Rank>& members = run.groups[id.index()].members;
  Cast& cast = casts.emplace_back(Cast{std::move(slots)});
  const auto nodes_of = [&](std::size_t member) -> const std::vector<std::uint32_t>& {
    return role(members[member]).collectives[cast.slots[member]];
  };
  std::map<std::shared_ptr<const plan::Schedule>, std::vector<std::uint32_t>> calls_with;
  Cast::Call call{std::vector<const Node*>(members.size())};
  for (std::size_t position = 0; position < nodes_of(0).size(); ++position) {
    bool replayed = false;
    for (std::size_t member = 0; member < members.size(); ++member) {
      if (nodes_of(member).size() != nodes_of(0).size()) {
        return false;
      }
      const RankProgram& rank_program = run.rank_programs[members[member].index()];
      call.member_nodes[member] = &rank_program.program->nodes[nodes_of(member)[position]];
      replayed = replayed || (*rank_program.costs)[nodes_of(member)[position]] != no_time;
    }
    if (replayed) {
      cast.call_at.push_back(replayed_call);
      continue;
    }
    std::vector<std::uint32_t>& known = calls_with[ask(id, call, 0)];
    auto same = std::ranges::find_if(known, [&](std::uint32_t other) {
      return std::ranges::equal(call.member_nodes, cast.calls[other].member_nodes, ask_the_same);
    });
    if (same == known.end()) {
      same = known.insert(same, static_cast<std::uint32_t>(cast.calls.size()));
      cast.calls.push_back(call);
    }
    ++cast.calls[*same].count;
    cast.call_at.push_back(*same);
  }
  return true;
}

bool Survey::time_calls(GroupId id) {
  const Cast& cast = casts[cast_of[id.index()]];
  PlannedGroup& group = traffic.groups[id.index()];
  group.call_at = cast.call_at;
  group.calls.reserve(cast.calls.size());
  for (const Cast::Call& call : cast.calls) {
    auto schedule = ask(id, call, 0);
    const SoloTimes times = timer_->time(id, run.groups[id.index()], schedule);
    if (times.ends.empty()) {
      return false;
    }
    group.calls.push_back({std::move(schedule), times.ends, times.loads});
    group.surveyed.push_back(times.binding);
    contended_links[id.index()].push_back(times.contended_links);
    changing_links[id.index()].push_back(times.changing_links);
  }
  return true;
}

void Survey::route_pairs() {
  Route route;
  std::vector<std::tuple<Rank, bool, std::uint32_t>> slots;  // Those that need a route come first.
  for (const RankProgram& rank_program : run.rank_programs) {
    const Rank from = rank_program.rank;
    traffic.first_peer.push_back(static_cast<std::uint32_t>(traffic.peers.size()));
    traffic.peers.resize(traffic.peers.size() + rank_program.peers.size());
    slots.clear();
    for (std::uint32_t slot = 0; slot < rank_program.peers.size(); ++slot) {
      if (const Role::Peer& peer = role(from).peers[slot]; peer.sends) {
        slots.emplace_back(rank_program.peers[slot], peer.simulated_sizes.empty(), slot);
      }
    }
    std::ranges::sort(slots);
    for (const auto& [to, is_replayed, slot] : slots) {
      if (pairs.empty() || pairs.back().from != from || pairs.back().to != to) {
        if (!is_replayed) {
          router().unicast(run.cluster.gpu_of(from), run.cluster.gpu_of(to), 0, route);
        }
        pairs.push_back({from, to, is_replayed ? RouteId() : traffic.routes.add(route)});
      }
      traffic.peers[traffic.first_peer.back() + slot] = {to, pairs.back().route,
                                                         pairs.back().route};
    }
  }
}

void Survey::find_lone_groups() {
  constexpr std::uint32_t a_pair = none - 1;
  std::vector<std::uint32_t> last_user(run.cluster.links.size(), none);
  for (const SendingPair& pair : pairs) {
    if (pair.route.valid()) {
      for (const LinkId link : traffic.routes.contended_links(pair.route)) {
        last_user[link.index()] = a_pair;
      }
    }
  }
  std::vector<bool> meets_a_group(run.groups.size());
  std::vector<bool> meets_its_like(run.groups.size());
  for (std::uint32_t group = 0; group < contended_links.size(); ++group) {
    for (const std::span<const LinkId> links : contended_links[group]) {
      for (const LinkId link : links) {
        const std::uint32_t other = std::exchange(last_user[link.index()], group);
        if (other == a_pair) {
          traffic.groups[group].is_alone = false;
        } else if (other != none && other != group) {
          traffic.groups[group].is_alone = traffic.groups[other].is_alone = false;
          meets_a_group[group] = meets_a_group[other] = true;
          if (cast_of[other] == cast_of[group]) {
            meets_its_like[group] = meets_its_like[other] = true;
          }
        }
      }
    }
  }
  std::map<const plan::Schedule*, double> known;
  for (std::size_t group = 0; group < run.groups.size(); ++group) {
    if (PlannedGroup& planned = traffic.groups[group]; meets_a_group[group]) {
      planned.contended_transfers =
          contended_transfers_of(casts[cast_of[group]], planned, meets_its_like[group], known);
    }
  }
}

/// A group whose links change has no fixed times. Returns false if traffic may take a detour,
/// which could meet any group.
bool Survey::allow_for_changes() {
  const Cluster& cluster = run.cluster;
  if (!has_changing_link(cluster)) {
    return true;
  }
  const auto is_withdrawn = [&](LinkId link) { return is_ever_withdrawn(cluster, link); };
  for (std::size_t group = 0; group < traffic.groups.size(); ++group) {
    for (const std::span<const LinkId> links : changing_links[group]) {
      traffic.groups[group].is_alone = traffic.groups[group].is_alone && links.empty();
      if (std::ranges::any_of(links, is_withdrawn)) {
        return false;
      }
    }
  }
  return std::ranges::none_of(pairs, [&](const SendingPair& pair) {
    return pair.route.valid() &&
           std::ranges::any_of(traffic.routes.links(pair.route), is_withdrawn);
  });
}

void Survey::count_calls() const {
  for (std::size_t group = 0; group < cast_of.size(); ++group) {
    if (cast_of[group] != none) {
      for (const Cast::Call& call : casts[cast_of[group]].calls) {
        std::ignore = ask(GroupId(group), call, call.count);
      }
    }
  }
}

}  // namespace rankcast::engine
