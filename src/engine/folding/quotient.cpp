#include "engine/folding/quotient.h"

#include <algorithm>

namespace rankcast::folding {

Quotient::Quotient(const Survey& survey, const Partition& partition)
    : survey_(survey), partition_(partition) {
  for (std::size_t group = 0; group < survey.groups.size(); ++group) {
    if (partition.group_twin[group] == GroupId(group) && survey.groups[group].cast != none) {
      add_group(GroupId(group));
    }
  }
  for (const Job& job : survey.run.jobs) {
    if (partition.rank_twin[job.rank.index()] == job.rank) {
      add_job(job);
    }
  }
}

void Quotient::add_group(GroupId id) {
  const Group& real = survey_.run.groups[id.index()];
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
  const GroupSurvey& group = survey_.groups[id.index()];
  for (std::size_t call = 0; call < group.times.size(); ++call) {
    plan::Schedule delays{.algorithm = group.schedules[call]->algorithm, .members = places.size()};
    for (std::uint32_t place = 0; place < places.size(); ++place) {
      delays.lanes.push_back({place, place, place + 1});
      delays.ops.push_back({.amount = group.times[call].ends[first_members[place]].count()});
    }
    folded.schedules.push_back(std::make_shared<plan::Schedule>(std::move(delays)));
  }
}

void Quotient::add_job(Job job) {
  const Role& role = survey_.role(job.rank);
  std::vector<Time> costs = *job.costs;
  for (std::size_t slot = 0; slot < job.peers.size(); ++slot) {
    job.peers[slot] = role.talks_to[slot] ? partition_.rank_twin[job.peers[slot].index()] : Rank();
    for (const std::uint32_t send : role.sends[slot]) {
      costs[send] = crossing_of(job.rank, job.program->nodes[send]).arrived +
                    survey_.run.options.rules.send_latency;
    }
  }
  for (std::size_t slot = 0; slot < job.groups.size(); ++slot) {
    job.groups[slot] = role.collectives[slot].empty()
                           ? GroupId()
                           : partition_.group_twin[job.groups[slot].index()];
  }
  job.costs = std::make_shared<std::vector<Time>>(std::move(costs));
  jobs_.push_back(std::move(job));
}

Crossing Quotient::crossing_of(Rank rank, const Node& send) const {
  const Rules& rules = survey_.run.options.rules;
  const RouteId route = survey_.route_of[rank.index()][send.slot];
  return CrossingTimer(rules.whole_nanoseconds && rules.network == NetworkModel::ideal)(
      send.bytes.value_or(Bytes()), survey_.routes.bottleneck(route),
      survey_.routes.latency(route));
}

Time Quotient::wire_time(Rank rank, const Node& send) const {
  const Job& job = survey_.run.jobs[rank.index()];
  const bool replayed = (*job.costs)[&send - job.program->nodes.data()] != no_time;
  return replayed ? Time() : crossing_of(rank, send).sent;
}

std::shared_ptr<const plan::Schedule> Quotient::schedule(const CollectiveCall& call) {
  const Cast& cast = survey_.casts[survey_.groups[call.group_id.index()].cast];
  return groups_.at(call.group_id).schedules[cast.call_of.at(&call.node)];
}

WorkCounters Quotient::run(Observer& observer) {
  EngineOptions options = survey_.run.options;
  options.rules.network = NetworkModel::ideal;
  Engine engine(survey_.run.cluster, *this, observer, options);
  // Groups and ranks keep their real numbers.
  for (std::size_t index = 0; index < survey_.groups.size(); ++index) {
    const auto folded = groups_.find(GroupId(index));
    engine.add_group(folded == groups_.end() ? Group() : folded->second.group);
  }
  for (const Job& job : jobs_) {
    engine.submit(job);
  }
  engine.run_to_end();
  WorkCounters counters = engine.counters();
  counters.folded_ranks = survey_.run.jobs.size() - jobs_.size();
  return counters;
}

void Quotient::total_messages(Unfolding& unfolding) const {
  std::vector<std::int64_t> class_size(partition_.rank_twin.size());
  for (const Rank twin : partition_.rank_twin) {
    ++class_size[twin.index()];
  }
  for (const Job& job : jobs_) {
    const std::int64_t ranks = class_size[job.rank.index()];
    for (std::size_t index = 0; index < job.program->nodes.size(); ++index) {
      if (const Node& node = job.program->nodes[index]; node.kind == NodeKind::send) {
        unfolding.messages += static_cast<std::uint64_t>(ranks);
        unfolding.message_bytes += Int128{ranks} * node.bytes.value_or(Bytes()).count();
        unfolding.message_picoseconds += Int128{ranks} * (*job.costs)[index].count();
      }
    }
  }
}

}  // namespace rankcast::folding
