#include "engine/folding/folded_run.h"

#include <algorithm>

namespace rankcast::folding {

FoldedRun::FoldedRun(const SoloTimings& timings, const Partition& partition)
    : timings_(timings), partition_(partition) {
  for (std::size_t group = 0; group < timings.groups.size(); ++group) {
    if (partition.group_twin[group] == GroupId(group) && timings.groups[group].cast != none) {
      add_group(GroupId(group));
    }
  }
  for (const RankProgram& rank_program : timings.run.rank_programs) {
    if (partition.rank_twin[rank_program.rank.index()] == rank_program.rank) {
      add_rank_program(rank_program);
    }
  }
}

void FoldedRun::add_group(GroupId id) {
  const Group& real = timings_.run.groups[id.index()];
  FoldedGroup& folded = groups_[id];
  folded.group.name = real.name;
  Numbering<Rank> places;
  std::vector<std::size_t> first_members;
  for (const Rank rank : real.members) {
    const Rank twin = partition_.rank_twin[rank.index()];
    if (places(twin) == first_members.size()) {
      first_members.push_back(folded.places.size());
      folded.group.members.push_back(twin);
    }
    folded.places.push_back(places(twin));
  }
  const GroupTimings& group = timings_.groups[id.index()];
  for (std::size_t call = 0; call < group.times.size(); ++call) {
    plan::Schedule delays{.algorithm = group.schedules[call]->algorithm, .members = places.size()};
    for (std::uint32_t place = 0; place < places.size(); ++place) {
      delays.lanes.push_back({place, place, place + 1});
      delays.ops.push_back({.amount = group.times[call].ends[first_members[place]].count()});
    }
    folded.schedules.push_back(std::make_shared<plan::Schedule>(std::move(delays)));
  }
}

void FoldedRun::add_rank_program(RankProgram rank_program) {
  const Role& role = timings_.role(rank_program.rank);
  std::vector<Time> costs = *rank_program.costs;
  for (std::size_t slot = 0; slot < rank_program.peers.size(); ++slot) {
    rank_program.peers[slot] =
        role.talks_to[slot] ? partition_.rank_twin[rank_program.peers[slot].index()] : Rank();
    for (const std::uint32_t send : role.sends[slot]) {
      costs[send] = crossing_of(rank_program.rank, rank_program.program->nodes[send]).arrived +
                    timings_.run.options.rules.send_latency;
    }
  }
  for (std::size_t slot = 0; slot < rank_program.groups.size(); ++slot) {
    rank_program.groups[slot] = role.collectives[slot].empty()
                                    ? GroupId()
                                    : partition_.group_twin[rank_program.groups[slot].index()];
  }
  rank_program.costs = std::make_shared<std::vector<Time>>(std::move(costs));
  rank_programs_.push_back(std::move(rank_program));
}

Crossing FoldedRun::crossing_of(Rank rank, const Node& send) const {
  const Rules& rules = timings_.run.options.rules;
  const RouteId route = timings_.route_of[rank.index()][send.slot];
  return CrossingTimer(rules.whole_nanoseconds && rules.network == NetworkModel::ideal)(
      send.bytes.value_or(Bytes()), timings_.routes.bottleneck(route),
      timings_.routes.latency(route));
}

Time FoldedRun::wire_time(Rank rank, const Node& send) const {
  const RankProgram& rank_program = timings_.run.rank_programs[rank.index()];
  const bool replayed =
      (*rank_program.costs)[&send - rank_program.program->nodes.data()] != no_time;
  return replayed ? Time() : crossing_of(rank, send).sent;
}

std::shared_ptr<const plan::Schedule> FoldedRun::schedule(const CollectiveCall& call) {
  const GroupClass& cast = timings_.casts[timings_.groups[call.group_id.index()].cast];
  return groups_.at(call.group_id).schedules[cast.call_of.at(&call.node)];
}

WorkCounters FoldedRun::run(Observer& observer) {
  EngineOptions options = timings_.run.options;
  options.rules.network = NetworkModel::ideal;
  Engine engine(timings_.run.cluster, *this, observer, options);
  // Groups and ranks keep their real numbers.
  for (std::size_t index = 0; index < timings_.groups.size(); ++index) {
    const auto folded = groups_.find(GroupId(index));
    engine.add_group(folded == groups_.end() ? Group() : folded->second.group);
  }
  for (const RankProgram& rank_program : rank_programs_) {
    engine.submit(rank_program);
  }
  engine.run_to_end();
  WorkCounters counters = engine.counters();
  counters.folded_ranks = timings_.run.rank_programs.size() - rank_programs_.size();
  return counters;
}

void FoldedRun::total_messages(Unfolding& unfolding) const {
  std::vector<std::int64_t> class_size(partition_.rank_twin.size());
  for (const Rank twin : partition_.rank_twin) {
    ++class_size[twin.index()];
  }
  for (const RankProgram& rank_program : rank_programs_) {
    const std::int64_t ranks = class_size[rank_program.rank.index()];
    for (std::size_t index = 0; index < rank_program.program->nodes.size(); ++index) {
      if (const Node& node = rank_program.program->nodes[index]; node.kind == NodeKind::send) {
        unfolding.messages += static_cast<std::uint64_t>(ranks);
        unfolding.message_bytes += Int128{ranks} * node.bytes.value_or(Bytes()).count();
        unfolding.message_picoseconds += Int128{ranks} * (*rank_program.costs)[index].count();
      }
    }
  }
}

}  // namespace rankcast::folding
