#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "api/common/demand.h"
#include "api/common/inputs.h"
#include "api/common/run_size.h"
#include "api/common/simulate.h"
#include "api/jobs/job_contacts.h"
#include "api/jobs/job_names.h"
#include "api/jobs/job_placement.h"
#include "api/jobs/joint_run.h"
#include "api/run/training.h"
#include "base/io/file_guard.h"
#include "base/text.h"
#include "rankcast/jobs.h"
#include "results/analysis/accounting.h"
#include "results/analysis/breakdown.h"
#include "results/analysis/fan_out.h"
#include "results/analysis/slowdown_causes.h"

namespace rankcast {
namespace {

std::vector<GpuRequest> requests_of(const JobSet& set) {
  std::vector<std::string> stems;
  stems.reserve(set.jobs.size());
  for (const Job& job : set.jobs) {
    stems.push_back(job.workload.name());
  }
  const std::vector<std::string> names = name_jobs(set.jobs, stems);
  std::vector<GpuRequest> requests;
  for (const Job& job : set.jobs) {
    const std::string& name = names[requests.size()];
    GpuRequest& request = requests.emplace_back(read_gpu_request(job.gpus, place_of(job, name)));
    request.job = name;
    request.demand = demand_of(*job.workload.shared());
    if (request.rule == GpuRequest::Rule::listed && request.gpus.size() != job.workload.ranks()) {
      refuse(request.place,
             fmt::format("job {} has {}, and lists {}", quote(name),
                         counted(job.workload.ranks(), "rank"),
                         counted(std::ssize(request.gpus), "GPU")),
             fmt::format("list the number of a GPU for each rank, as in 0-{}, or write packed",
                         job.workload.ranks() - 1));
    }
  }
  return requests;
}

/// A lone job gets the cluster that `run` would build for it.
RankDemand demand_of_all(std::span<const GpuRequest> requests) {
  std::uint64_t ranks = 0;
  std::uint64_t listed = 0;
  for (const GpuRequest& request : requests) {
    ranks += request.demand.count;
    for (const GpuId gpu : request.gpus) {
      listed = std::max<std::uint64_t>(listed, gpu.index() + 1);
    }
  }
  if (requests.size() == 1 && listed <= ranks) {
    return requests.front().demand;
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(std::max(ranks, listed), max_ranks));
}

/// The cluster's own refusal of a listed GPU that it lacks would name neither the job nor the GPU.
std::shared_ptr<const Cluster> cluster_for(std::span<const GpuRequest> requests,
                                           const RankDemand& demand, const ClusterHandle& handle) {
  try {
    return handle.build(demand).cluster;
  } catch (const Error&) {
    for (const GpuRequest& request : requests) {
      if (std::ranges::count(request.gpus, GpuId(demand.count - 1)) > 0) {
        const auto gpus = std::ssize(handle.build(request.demand).cluster->gpus);
        refuse(request.place,
               fmt::format("job {} lists GPU {}, but the cluster has {}", quote(request.job),
                           demand.count - 1, counted(gpus, "GPU")),
               "count GPUs from 0, or choose a larger cluster");
      }
    }
    throw;
  }
}

/// What a simulation of some jobs has to be watched for.
class JobAccounts {
 public:
  explicit JobAccounts(const RunView& view) : accounting_(view.ranks), breakdown_(view) {
    observers.add(accounting_);
    observers.add(breakdown_);
  }

  void settle(PreparedJob& job, std::uint32_t first_rank) const {
    job.finish = job.start;
    job.ranks.clear();
    for (std::uint32_t rank = 0; rank < job.result.ranks; ++rank) {
      const RankAccount account = accounting_.of(Rank(first_rank + rank));
      job.finish = std::max(job.finish, account.finish);
      job.ranks.push_back(rank_result_of(job.result.first_rank + rank, account));
    }
    job.result.finish_ns = to_nanoseconds(job.finish);
    job.result.breakdown = breakdown_.parts_of(first_rank, job.result.ranks, job.start);
  }

  FanOut observers;

 private:
  Accounting accounting_;
  Breakdown breakdown_;
};

class JobsRun {
 public:
  JobsRun(const JobSet& set, const RunOptions& options) : set_(set), options_(options) {
    options_.cluster = on_recorded_gpu(options, *set.jobs.front().workload.shared()).cluster;
    const std::vector<GpuRequest> requests = requests_of(set);
    const RankDemand demand = demand_of_all(requests);
    std::vector<std::vector<GpuId>> gpus =
        place_jobs(requests, *cluster_for(requests, demand, options_.cluster), set.seed);
    std::uint32_t first_rank = 0;
    for (std::size_t index = 0; index < requests.size(); ++index) {
      const Job& job = set.jobs[index];
      add_all(warnings_, job.workload.warnings());
      jobs_.emplace_back(job, requests[index].job, options_,
                         Seating{demand, std::move(gpus[index])}, warnings_);
      jobs_.back().result.first_rank = std::exchange(first_rank, first_rank + job.workload.ranks());
    }
  }

  RunResult run() {
    for (PreparedJob& job : jobs_) {
      run_alone(job);
    }
    contacts_.emplace(jobs_);
    result_.counters["slack_links"] = contacts_->slack_links().size();
    if (options_.keep_report || !(options_.report + options_.timeline + options_.log).empty()) {
      draw_all();
    } else {
      run_those_that_meet();
      complete(result_);
    }
    result_.warnings = warnings_.messages();
    return std::move(result_);
  }

 private:
  void execute_as(const std::string& what, const Simulation& simulation, Observer& observer) {
    RunOptions options = options_;
    if (options_.progress) {
      options.progress = [&](const Progress& progress) {
        options_.progress({progress.done, what + ": " + progress.note});
      };
    }
    check_run_size(simulation, options);
    add_counters(execute(simulation, options, observer));
  }

  void add_counters(const std::map<std::string, std::uint64_t>& counters) {
    for (const auto& [name, count] : counters) {
      result_.counters[name] += count;
    }
  }

  void run_alone(PreparedJob& job) {
    const Simulation simulation = job.run.simulation();
    const RunView view{simulation.cluster, simulation.workload.groups, simulation.rank_programs,
                       simulation.rank_programs.size()};
    JobAccounts accounts(view);
    accounts.observers.add(job.alone);
    try {
      execute_as(job.name + " alone", simulation, accounts.observers);
    } catch (const Error& error) {
      throw Error(error.kind(), "job " + quote(job.name), std::string(error.cause()),
                  std::string(error.remedy()));
    }
    accounts.settle(job, 0);
    job.result.alone_ns = to_nanoseconds(job.finish - job.start);
    list_plans(result_, job.run.selector.uses(), job.run.selector.unused_plans());
  }

  /// Calls `simulate` with what watches the jobs, and a function that then settles their results.
  template <typename Simulate>
  void run_together(const std::vector<PreparedJob*>& jobs, const Simulate& simulate) {
    JointRun joint(jobs, set_.name, contacts_->slack_links());
    std::vector<const SoloTraffic*> alone;
    std::ranges::transform(jobs, std::back_inserter(alone),
                           [](PreparedJob* job) { return &job->alone; });
    JobAccounts accounts(joint.view());
    SlowdownCauses causes(joint.view(), std::move(alone));
    accounts.observers.add(causes);
    simulate(joint, accounts.observers, [&] {
      for (std::size_t index = 0; index < jobs.size(); ++index) {
        PreparedJob& job = *jobs[index];
        accounts.settle(job, joint.view().jobs[index].first_rank);
        causes.explain(index, to_nanoseconds(job.finish - job.start) - job.result.alone_ns,
                       job.result);
      }
    });
  }

  void run_those_that_meet() {
    JobContacts& contacts = *contacts_;
    for (auto sets = contacts.join_those_that_meet(); !sets.empty();
         sets = contacts.join_those_that_meet()) {
      for (const std::vector<std::size_t>& set : sets) {
        std::vector<PreparedJob*> jobs;
        std::ranges::transform(set, std::back_inserter(jobs),
                               [&](std::size_t job) { return &jobs_[job]; });
        run_together(jobs, [&](JointRun& joint, Observer& observer, const auto& settle) {
          execute_as(counted(std::ssize(jobs), "job") + " together", joint.simulation(), observer);
          settle();
        });
        ++result_.counters["joint_runs"];
      }
    }
  }

  /// The outputs show all jobs on one clock, and so come from one simulation.
  void draw_all() {
    std::vector<PreparedJob*> jobs;
    std::ranges::transform(jobs_, std::back_inserter(jobs), [](PreparedJob& job) { return &job; });
    RunOptions options = options_;
    options.free_network = "never";
    run_together(jobs, [&](JointRun& joint, Observer& observer, const auto& settle) {
      const auto show_jobs = [&](RunResult& drawn) {
        settle();
        complete(result_);
        drawn.jobs = result_.jobs;
      };
      RunResult drawn =
          simulate(joint.simulation(), options, warnings_,
                   {.observer = &observer, .complete = show_jobs, .jobs = joint.view().jobs});
      add_counters(drawn.counters);
      result_.report_html = std::move(drawn.report_html);
      ++result_.counters["joint_runs"];
    });
  }

  void complete(RunResult& result) {
    const Scenario& scenario = jobs_.front().run.scenario;
    result.workload = set_.name;
    result.cluster = scenario.cluster->name;
    result.gpus = static_cast<std::uint32_t>(scenario.cluster->gpus.size());
    result.network_model = name_of(scenario.rules.network);
    result.engine = scenario.engine.is_reference ? "reference" : "fast";
    for (PreparedJob& job : jobs_) {
      JobResult& own = result.jobs.emplace_back(job.result);
      const double taken_ns = to_nanoseconds(job.finish - job.start);
      own.slowdown = own.alone_ns > 0 ? taken_ns / own.alone_ns : 1;
      if (const std::optional<TrainingStep> step = step_of(job.run.workload, options_)) {
        own.training =
            rate_step(*step, own.ranks, scenario.costs.gpu, taken_ns / own.repeats, options_);
        warn_if_too_large(*step, scenario.costs.gpu, warnings_);
      }
      result.finish_ns = std::max(result.finish_ns, own.finish_ns);
      result.ranks.insert(result.ranks.end(), job.ranks.begin(), job.ranks.end());
    }
    result.slowest_rank = std::ranges::max_element(result.ranks, {}, &RankResult::finish_ns)->rank;
  }

  const JobSet& set_;
  RunOptions options_;
  Warnings warnings_;
  std::deque<PreparedJob> jobs_;
  std::optional<JobContacts> contacts_;  ///< Once each job has run alone.
  RunResult result_;
};

}  // namespace

RunResult run_jobs(const JobSet& jobs, const RunOptions& options) {
  const FileGuard guard(jobs.files);
  if (jobs.jobs.empty()) {
    refuse(jobs.name, "there is no job", "list at least one, as in {workload: step.json}");
  }
  if (options.advise) {
    refuse("--advise", "advice is for one workload, and " + quote(jobs.name) + " lists jobs",
           "run the job's own workload with --advise");
  }
  for (const Job& job : jobs.jobs) {
    note_inputs(job.workload.files());
  }
  return JobsRun(jobs, options).run();
}

}  // namespace rankcast
