#include "workload/formats/kineto/kineto.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include "base/io/file_guard.h"
#include "base/text.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/formats/kineto/data_parallel.h"
#include "workload/formats/kineto/link.h"
#include "workload/formats/kineto/pairing.h"
#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/rank_graph.h"
#include "workload/formats/kineto/resize.h"

namespace rankcast {
namespace kineto {
namespace {

struct RecordedJob {
  std::vector<RankGraph> graphs;  ///< In rank order.
  std::int64_t world_size = 0;
  Process first_process;
};

/// All that outlives the reading of one file.
struct RecordedRank {
  RankGraph graph;
  std::optional<std::int64_t> world_size;
  bool states_rank = false;
  Process process;
  std::int64_t untimed_events = 0;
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

RecordedRank read_rank(const std::string& path, std::size_t position, KernelClassifier classifier) {
  RecordedRank rank;
  Profile profile = read_profile(path, classifier);
  separate_overlaps(profile);
  if (const auto other_run = complete_from_host_trace(profile)) {
    rank.warnings.push_back(fmt::format(
        "{}: its collectives are not those of {}, so it was not used", *other_run, path));
  }
  if (position == 0) {
    warn_of_scope(profile, rank.warnings);
  }
  rank.world_size = profile.world_size;
  rank.states_rank = profile.rank.has_value();
  rank.process = profile.process;
  rank.untimed_events = profile.untimed_events;
  describe_communication(profile);
  const std::int64_t number = profile.rank.value_or(static_cast<std::int64_t>(position));
  rank.graph = build_rank_graph(profile);
  rank.graph.rank = number;
  return rank;
}

/// Files are read side by side but taken in order, so results and errors do not depend on timing.
std::vector<RecordedRank> read_ranks(const std::vector<std::string>& paths,
                                     const ReadOptions& options) {
  // Each reader holds a whole file in memory.
  constexpr unsigned most_readers = 4;
  const std::size_t readers = std::clamp(std::thread::hardware_concurrency(), 1U, most_readers);
  const KernelClassifier classifier(options.kernel_patterns, options.kernels_file);
  std::deque<std::future<RecordedRank>> reading;
  std::vector<RecordedRank> ranks;
  for (std::size_t next = 0; ranks.size() < paths.size(); reading.pop_front()) {
    for (; next < paths.size() && reading.size() < readers; ++next) {
      reading.push_back(std::async(guarded(read_rank), std::cref(paths[next]), next, classifier));
    }
    ranks.push_back(reading.front().get());
  }
  return ranks;
}

/// The ranks of a job run at the same time. Cycles of one process follow each other.
void refuse_other_cycle(const RecordedRank& first, const RecordedRank& rank) {
  const RankGraph& a = first.graph;
  const RankGraph& b = rank.graph;
  const bool is_apart = a.clock_ns(a.length) < b.start_ns || b.clock_ns(b.length) < a.start_ns;
  const bool may_be_peers =
      !b.communication.empty() && (!rank.process.id || rank.process.id != first.process.id);
  if (!rank.states_rank && is_apart && !may_be_peers) {
    refuse(
        b.path,
        fmt::format("it names no rank, and was recorded at another time than {}, so they are two "
                    "cycles or runs, not two ranks",
                    a.path),
        "give one profile for each rank; to forecast one file, name it and add --ranks 1");
  }
}

void check_same_run(const std::vector<RecordedRank>& ranks, Warnings& warnings) {
  const RecordedRank& first = ranks.front();
  const RecordedRank* sized = &first;
  bool has_other_gpu = false;
  for (const RecordedRank& rank : ranks) {
    sized = sized->world_size ? sized : &rank;
    if (rank.world_size && sized->world_size != rank.world_size) {
      report_wrong(rank.graph.path,
                   fmt::format("its world_size is {}, and that of {} is {}", *rank.world_size,
                               sized->graph.path, *sized->world_size),
                   "give the profiles of one run");
    }
    refuse_other_cycle(first, rank);
    if (rank.process.gpu != first.process.gpu && !std::exchange(has_other_gpu, true)) {
      warnings.add(fmt::format("{}: its GPU is {}, but all ranks are taken to have run on {}",
                               rank.graph.path, quote(rank.process.gpu), quote(first.process.gpu)));
    }
  }
}

/// A file that states no size is of a job of those beside it, or of as many as its groups need.
std::int64_t unstated_world_size(const std::vector<RankGraph>& graphs, const ReadOptions& options) {
  const bool has_groups =
      std::ranges::any_of(graphs.front().communication,
                          [](const CommNode& node) { return node.facts.members.size() > 1; });
  return graphs.size() == 1 && has_groups && options.ranks ? *options.ranks : std::ssize(graphs);
}

RecordedJob read_job(const std::vector<std::string>& paths, const ReadOptions& options,
                     Warnings& warnings) {
  std::vector<RecordedRank> ranks = read_ranks(paths, options);
  check_same_run(ranks, warnings);
  RecordedJob job{.first_process = ranks.front().process};
  std::optional<std::int64_t> stated_size;
  std::int64_t untimed_events = 0;
  std::string first_untimed;
  for (RecordedRank& rank : ranks) {
    stated_size = stated_size ? stated_size : rank.world_size;
    first_untimed = untimed_events == 0 ? rank.graph.path : first_untimed;
    untimed_events += rank.untimed_events;
    for (const std::string& warning : rank.warnings) {
      warnings.add(warning);
    }
    job.graphs.push_back(std::move(rank.graph));
  }
  if (untimed_events > 0) {
    warnings.add(fmt::format("{}: the profiler recorded no times for {}, so none is charged",
                             first_untimed, counted(untimed_events, "operation")));
  }
  std::ranges::stable_sort(job.graphs, {}, &RankGraph::rank);
  if (const auto twin = std::ranges::adjacent_find(job.graphs, {}, &RankGraph::rank);
      twin != job.graphs.end()) {
    refuse((twin + 1)->path, fmt::format("it is of rank {}, as is {}", twin->rank, twin->path),
           "give one profile for each rank");
  }
  job.world_size = stated_size.value_or(unstated_world_size(job.graphs, options));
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

/// Whether one rank is to stand for all, since --ranks asks for more than the profiles show.
bool keep_one_for_all(RecordedJob& job, const ReadOptions& options, Warnings& warnings) {
  const std::int64_t read = std::ssize(job.graphs);
  if (read >= job.world_size) {
    return false;
  }
  if (!options.ranks || *options.ranks == read) {
    warnings.add(
        fmt::format("{}: only {} of the job's {} ranks can be simulated; name a folder with all "
                    "their profiles, "
                    "or add --ranks {} to let one stand for all",
                    job.graphs.front().path, read, job.world_size, job.world_size));
    return false;
  }
  if (read > 1) {
    warnings.add(fmt::format("{} stands for all ranks, since only {} of the job's {} were profiled",
                             job.graphs.front().path, read, job.world_size));
    job.graphs.resize(1);
  }
  return true;
}

Workload link_job(RecordedJob& job, const ReadOptions& options, Warnings& warnings) {
  const bool one_for_all = keep_one_for_all(job, options, warnings);
  auto communicators = find_communicators(job.graphs, job.world_size, warnings);
  keep_shared_collectives(job.graphs, communicators, warnings);
  align_clocks(job.graphs, communicators, warnings);
  LinkedJob linked = one_for_all
                         ? link_copies(job.graphs.front(), communicators, job.world_size, warnings)
                         : link_ranks(job.graphs, communicators, warnings);
  const std::int64_t ranks = std::ssize(linked.workload.ranks);
  if (!options.ranks || *options.ranks == ranks) {
    return std::move(linked.workload);
  }
  return resize_job(linked,
                    find_data_parallelism(communicators, ranks, options.data_parallel, warnings),
                    *options.ranks);
}

}  // namespace
}  // namespace kineto

Workload read_kineto(const std::vector<std::string>& paths, const ReadOptions& options,
                     Warnings& warnings) {
  kineto::RecordedJob job = kineto::read_job(paths, options, warnings);
  kineto::warn_of_inference(job, warnings);
  Workload workload = kineto::link_job(job, options, warnings);
  if (const kineto::Process& process = job.first_process; !process.gpu.empty()) {
    workload.metadata.push_back({std::string(recorded_gpu_entry), process.gpu});
    if (process.gpu_memory) {
      workload.metadata.push_back({std::string(recorded_gpu_memory_entry), *process.gpu_memory});
    }
  }
  workload.format = "Kineto profile";
  return workload;
}

}  // namespace rankcast
