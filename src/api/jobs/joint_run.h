#pragma once

#include <memory>
#include <span>
#include <vector>

#include "api/common/execute.h"
#include "api/jobs/prepared_job.h"
#include "results/analysis/run_view.h"

namespace rankcast {

/// Several jobs as one simulation. Each one's ranks and groups follow those of the one before, and
/// it keeps its own planner.
class JointRun final : public Planner {
 public:
  /// The jobs must outlive it.
  JointRun(std::vector<PreparedJob*> jobs, const std::string& name,
           std::span<const LinkId> slack_links);
  JointRun(const JointRun&) = delete;
  JointRun& operator=(const JointRun&) = delete;
  ~JointRun() override = default;

  [[nodiscard]] Simulation simulation();
  [[nodiscard]] const RunView& view() const { return view_; }

  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;
  [[nodiscard]] plan::Path send_path(Rank from, Rank to, Bytes bytes) const override;

 private:
  void add(const PreparedJob& job);

  std::vector<PreparedJob*> jobs_;
  Cluster cluster_;
  Workload workload_;  ///< Only its name, its groups and its number of ranks count.
  std::vector<RankProgram> rank_programs_;
  std::vector<JobSpan> spans_;
  RunView view_{cluster_, workload_.groups};
};

}  // namespace rankcast
