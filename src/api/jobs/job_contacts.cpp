#include "api/jobs/job_contacts.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "api/jobs/slack_links.h"
#include "cluster/adjacency.h"
#include "cluster/changes.h"

namespace rankcast {
namespace {

bool queues_for_memory(const Rules& rules) {
  return rules.remote_memory.sharing == RemoteMemory::Sharing::per_node ||
         rules.remote_memory.sharing == RemoteMemory::Sharing::pool;
}

/// Whether it may come to a link that its run alone has not listed.
bool may_stray(const PreparedJob& job) {
  const Cluster& cluster = job.cluster();
  const std::vector<LinkId> links = job.alone.used_links();
  return (job.run.scenario.rules.capabilities().stores_and_forwards &&
          job.alone.has_empty_transfer()) ||
         std::ranges::any_of(links, [&](LinkId link) { return is_ever_withdrawn(cluster, link); });
}

}  // namespace

JobContacts::JobContacts(const std::deque<PreparedJob>& jobs) : jobs_(jobs), leaders_(jobs.size()) {
  std::iota(leaders_.begin(), leaders_.end(), 0);
  const Rules& rules = jobs.front().run.scenario.rules;
  if (queues_for_memory(rules)) {
    add_all_pairs(leaders_);
  }
  if (rules.capabilities().uncontended) {
    return;
  }
  if (std::ranges::any_of(jobs, may_stray)) {
    add_all_pairs(leaders_);
  } else if (rules.capabilities().skips_never_full_links) {
    slack_links_ = find_slack_links(jobs);
  }
  add_shared_links();
  if (!rules.capabilities().replayable) {
    // Pauses spread from link to link, and a switch remembers what it has seen.
    ignores_time_ = true;
    const LinkFilter is_inside = links_inside_nodes(jobs.front().cluster());
    std::vector<std::size_t> on_the_network;
    std::ranges::copy_if(leaders_, std::back_inserter(on_the_network), [&](std::size_t job) {
      const Cluster& cluster = jobs[job].cluster();
      return std::ranges::any_of(jobs[job].alone.used_links(), [&](LinkId link) {
        return !cluster.grid.empty() || !is_inside(cluster.links[link.index()]);
      });
    });
    add_all_pairs(on_the_network);
  }
}

void JobContacts::add_all_pairs(const std::vector<std::size_t>& jobs) {
  for (std::size_t second = 1; second < jobs.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      neighbours_.emplace(jobs[first], jobs[second]);
    }
  }
}

void JobContacts::add_shared_links() {
  const Cluster& cluster = jobs_.front().cluster();
  const bool skips = jobs_.front().run.scenario.rules.capabilities().skips_never_full_links;
  std::vector<std::vector<std::size_t>> users(cluster.links.size());
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    for (const LinkId link : jobs_[job].alone.used_links()) {
      if ((!skips || !cluster.links[link.index()].never_full) &&
          !std::ranges::binary_search(slack_links_, link)) {
        users[link.index()].push_back(job);
      }
    }
  }
  for (const std::vector<std::size_t>& sharers : std::set(users.begin(), users.end())) {
    add_all_pairs(sharers);
  }
}

std::vector<std::vector<std::size_t>> JobContacts::join_those_that_meet() {
  const std::vector<std::size_t> before = leaders_;
  for (const auto& [first, second] : neighbours_) {
    const PreparedJob& a = jobs_[first];
    const PreparedJob& b = jobs_[second];
    const std::size_t low = std::min(leaders_[first], leaders_[second]);
    const std::size_t high = std::max(leaders_[first], leaders_[second]);
    if (low != high && (ignores_time_ || (a.start < b.finish && b.start < a.finish))) {
      std::ranges::replace(leaders_, high, low);
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> sets;
  for (std::size_t job = 0; job < leaders_.size(); ++job) {
    sets[leaders_[job]].push_back(job);
  }
  std::vector<std::vector<std::size_t>> grown;
  for (auto& [leader, members] : sets) {
    if (std::ranges::any_of(members,
                            [&](std::size_t job) { return before[job] != leaders_[job]; })) {
      grown.push_back(std::move(members));
    }
  }
  return grown;
}

}  // namespace rankcast
