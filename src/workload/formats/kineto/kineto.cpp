#include "workload/formats/kineto/kineto.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "base/io/file_guard.h"
#include "base/text.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/formats/kineto/link.h"
#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/rank_graph.h"

namespace rankcast {
namespace kineto {
namespace {

struct RecordedJob {
  std::vector<RankGraph> graphs;  ///< In rank order.
  std::int64_t world_size = 0;
};

/// All that outlives the reading of one file.
struct RecordedRank {
  RankGraph graph;
  std::optional<std::int64_t> world_size;
  std::vector<std::string> warnings;
};

void warn_of_scope(const Profile& profile, std::vector<std::string>& warnings) {
  if (profile.steps > 1) {
    warnings.push_back(fmt::format("{}: the profile spans {}, and the forecast covers them all",
                                   profile.path, counted(profile.steps, "step")));
  }
  if (profile.devices > 1) {
    warnings.push_back(fmt::format("{}: the process used {}, which are taken for one rank",
                                   profile.path, counted(profile.devices, "GPU")));
  }
}

RecordedRank read_rank(const std::string& path, std::size_t position) {
  RecordedRank rank;
  Profile profile = read_profile(path);
  if (const auto other_run = complete_from_host_trace(profile)) {
    rank.warnings.push_back(fmt::format(
        "{}: its collectives are not those of {}, so it was not used", *other_run, path));
  }
  if (position == 0) {
    warn_of_scope(profile, rank.warnings);
  }
  rank.world_size = profile.world_size;
  describe_communication(profile);
  const std::int64_t number = profile.rank.value_or(static_cast<std::int64_t>(position));
  rank.graph = build_rank_graph(profile);
  rank.graph.rank = number;
  return rank;
}

/// Files are read side by side but taken in order, so results and errors do not depend on timing.
RecordedJob read_job(const std::vector<std::string>& paths, Warnings& warnings) {
  // Each reader holds a whole file in memory.
  constexpr unsigned most_readers = 4;
  const std::size_t readers = std::clamp(std::thread::hardware_concurrency(), 1U, most_readers);
  std::deque<std::future<RecordedRank>> reading;
  RecordedJob job;
  std::optional<std::int64_t> stated_size;
  for (std::size_t next = 0; const std::string& path : paths) {
    for (; next < paths.size() && reading.size() < readers; ++next) {
      reading.push_back(std::async(guarded(read_rank), std::cref(paths[next]), next));
    }
    RecordedRank rank = reading.front().get();
    reading.pop_front();
    if (stated_size && rank.world_size && stated_size != rank.world_size) {
      report_wrong(path,
                   fmt::format("its world_size is {}, and that of {} is {}", *rank.world_size,
                               paths.front(), *stated_size),
                   "give the profiles of one run");
    }
    stated_size = stated_size ? stated_size : rank.world_size;
    for (const std::string& warning : rank.warnings) {
      warnings.add(warning);
    }
    job.graphs.push_back(std::move(rank.graph));
  }
  std::stable_sort(job.graphs.begin(), job.graphs.end(),
                   [](const RankGraph& a, const RankGraph& b) { return a.rank < b.rank; });
  const auto twin = std::adjacent_find(job.graphs.begin(), job.graphs.end(),
                                       [](auto& a, auto& b) { return a.rank == b.rank; });
  if (twin != job.graphs.end()) {
    refuse((twin + 1)->path, fmt::format("it is of rank {}, as is {}", twin->rank, twin->path),
           "give one profile for each rank");
  }
  job.world_size = stated_size.value_or(std::ssize(job.graphs));
  return job;
}

void warn_of_inference(const RecordedJob& job, Warnings& warnings) {
  std::int64_t waits = 0;
  for (const RankGraph& graph : job.graphs) {
    waits += graph.inferred_waits;
  }
  if (waits > 0) {
    warnings.add(fmt::format(
        "{}: waits that the profile does not name, between streams or on the host, were inferred "
        "from timestamps ({} in all); to record them, give the profiler experimental_config="
        "torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)",
        job.graphs.front().path, counted(waits, "wait")));
  }
}

Workload read_workload(const std::vector<std::string>& paths, const ReadOptions& options,
                       Warnings& warnings) {
  RecordedJob job = read_job(paths, warnings);
  warn_of_inference(job, warnings);
  const auto communicators = find_communicators(job.graphs, job.world_size, warnings);
  if (options.ranks && job.graphs.size() == 1) {
    return link_copies(job.graphs.front(), communicators, job.world_size, *options.ranks, warnings);
  }
  if (std::ssize(job.graphs) < job.world_size) {
    warnings.add(fmt::format(
        "{}: only {} of the job's {} ranks can be simulated; add the other profiles, or give one "
        "with --ranks {} to let it stand for all",
        paths.front(), job.graphs.size(), job.world_size, job.world_size));
  }
  align_clocks(job.graphs, communicators, warnings);
  return link_ranks(job.graphs, communicators, warnings);
}

}  // namespace
}  // namespace kineto

Workload read_kineto(const std::vector<std::string>& paths, const ReadOptions& options,
                     Warnings& warnings) {
  Workload workload = kineto::read_workload(paths, options, warnings);
  workload.format = "Kineto profile";
  return workload;
}

}  // namespace rankcast
