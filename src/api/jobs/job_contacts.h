#pragma once

#include <cstddef>
#include <deque>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "api/jobs/prepared_job.h"

namespace rankcast {

/// Finds which jobs have to be simulated together, from their runs alone.
class JobContacts {
 public:
  /// The jobs must outlive it.
  explicit JobContacts(const std::deque<PreparedJob>& jobs);

  /// Joins the sets of jobs that share something and, by their latest finishes, run at the same
  /// time. Returns the sets that have grown. When there are none, all times are final.
  std::vector<std::vector<std::size_t>> join_those_that_meet();

  /// Shared links that the jobs cannot fill, and that the flow model therefore leaves out.
  [[nodiscard]] std::span<const LinkId> slack_links() const { return slack_links_; }

 private:
  void add_all_pairs(const std::vector<std::size_t>& jobs);
  void add_shared_links();

  const std::deque<PreparedJob>& jobs_;
  std::set<std::pair<std::size_t, std::size_t>> neighbours_;
  std::vector<LinkId> slack_links_;  ///< In ascending order.
  bool ignores_time_ = false;
  std::vector<std::size_t> leaders_;  ///< By job: the first of its set.
};

}  // namespace rankcast
