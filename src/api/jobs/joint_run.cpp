#include "api/jobs/joint_run.h"

#include <utility>

namespace rankcast {

JointRun::JointRun(std::vector<PreparedJob*> jobs, const std::string& name,
                   std::span<const LinkId> slack_links)
    : jobs_(std::move(jobs)), cluster_(jobs_.front()->cluster()), workload_{.name = name} {
  cluster_.placement.clear();
  for (const LinkId link : slack_links) {
    cluster_.links[link.index()].never_full = true;
  }
  for (const PreparedJob* job : jobs_) {
    add(*job);
  }
  workload_.ranks.resize(rank_programs_.size());
  view_.rank_programs = rank_programs_;
  view_.ranks = rank_programs_.size();
  view_.jobs = spans_;
}

void JointRun::add(const PreparedJob& job) {
  const std::vector<Group>& groups = job.run.workload.groups;
  const std::size_t ranks = job.run.rank_programs.size();
  const JobSpan& span = spans_.emplace_back(JobSpan{
      job.name, static_cast<std::uint32_t>(rank_programs_.size()),
      static_cast<std::uint32_t>(ranks), static_cast<std::uint32_t>(workload_.groups.size())});
  // A slot that no node uses may name nothing.
  const auto shift = [&](Rank& rank) {
    rank = rank.index() < ranks ? Rank(rank.index() + span.first_rank) : Rank();
  };
  for (const Group& group : groups) {
    std::ranges::for_each(workload_.groups.emplace_back(group).members, shift);
  }
  for (const RankProgram& own : job.run.rank_programs) {
    cluster_.placement.push_back(job.cluster().gpu_of(own.rank));
    RankProgram& rank_program = rank_programs_.emplace_back(own);
    shift(rank_program.rank);
    std::ranges::for_each(rank_program.peers, shift);
    for (GroupId& group : rank_program.groups) {
      group = group.index() < groups.size() ? GroupId(group.index() + span.first_group) : GroupId();
    }
    rank_program.jitter.first_rank = span.first_rank;
  }
}

Simulation JointRun::simulation() {
  const Simulation first = jobs_.front()->run.simulation();
  Simulation all{workload_, cluster_, rank_programs_, first.rules, *this, first.engine};
  for (PreparedJob* job : jobs_) {
    const Simulation own = job->run.simulation();
    all.exchanges_by_pairs = all.exchanges_by_pairs || own.exchanges_by_pairs;
    // Their rules differ only in this, which RankProgram::feels_overlap turns off for the others.
    if (own.rules.overlap_slows()) {
      all.rules = own.rules;
    }
  }
  return all;
}

std::shared_ptr<const plan::Schedule> JointRun::schedule(const CollectiveCall& call) {
  const std::uint32_t job = view_.job_of(call.group.members.front());
  const GroupId own(call.group_id.index() - spans_[job].first_group);
  PreparedRun& run = jobs_[job]->run;
  return run.selector.schedule(
      {own, run.workload.groups[own.index()], call.node, call.member_nodes, call.count});
}

plan::Path JointRun::send_path(Rank from, Rank to, Bytes bytes) const {
  const std::uint32_t job = view_.job_of(from);
  const std::uint32_t first = spans_[job].first_rank;
  return jobs_[job]->run.selector.send_path(Rank(from.index() - first), Rank(to.index() - first),
                                            bytes);
}

}  // namespace rankcast
