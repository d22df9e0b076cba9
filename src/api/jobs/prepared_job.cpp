#include "api/jobs/prepared_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/jobs/job_names.h"
#include "base/ranges.h"
#include "workload/costs/repetition.h"

namespace rankcast {
namespace {

RunOptions options_for(const Job& job, const std::string& place, RunOptions options) {
  options.plans.insert(options.plans.begin(), job.plans.begin(), job.plans.end());
  if (!job.algorithm.empty()) {
    collectives::parse_algorithm(job.algorithm, place);
    options.algorithm = job.algorithm;
  }
  return options;
}

Time start_of(const Job& job, const std::string& place) {
  if (!(job.start_ns >= 0 && job.start_ns <= to_nanoseconds(time_limit / 4))) {
    refuse(place, fmt::format("a start of {} ns is out of range", job.start_ns),
           "give a time from 0 to 6 days");
  }
  if (job.repeats == 0) {
    refuse(place, "the job has 0 repeats", "give 1 to run it once");
  }
  return round_to_time(job.start_ns * 1e3);
}

}  // namespace

PreparedJob::PreparedJob(const Job& given, std::string own_name, const RunOptions& options,
                         const Seating& seating, Warnings& warnings)
    : job(given),
      name(std::move(own_name)),
      start(start_of(job, place_of(job, name))),
      run(job.workload, options_for(job, place_of(job, name), options), warnings, &seating),
      alone(cluster().links.size()) {
  repeat_rank_programs(run.rank_programs, job.repeats, place_of(job, name));
  for (RankProgram& rank_program : run.rank_programs) {
    rank_program.start += start;
    rank_program.feels_overlap = run.scenario.rules.overlap_slows();
  }
  std::vector<std::uint32_t> gpus;
  std::ranges::transform(seating.gpus, std::back_inserter(gpus), &GpuId::index);
  std::ranges::sort(gpus);
  result = {.name = name,
            .workload = job.workload.name(),
            .gpus = format_ranges(gpus),
            .ranks = job.workload.ranks(),
            .repeats = job.repeats,
            .start_ns = to_nanoseconds(start)};
}

}  // namespace rankcast
