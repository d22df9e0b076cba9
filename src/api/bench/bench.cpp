#include "rankcast/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/bench/timer/collective_timer.h"
#include "api/common/execute.h"
#include "api/common/inputs.h"
#include "api/common/run_size.h"
#include "api/common/scenario.h"
#include "base/io/file_guard.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast {
namespace {

constexpr std::size_t most_bench_sizes = 10'000;

struct BenchCandidate {
  std::string name;
  std::uint32_t ranks = 0;
  std::uint32_t root = 0;
  collectives::SelectorOptions selection;
};

std::vector<Bytes> bench_sizes(const BenchOptions& options) {
  const std::int64_t last = options.max_bytes.value_or(options.min_bytes);
  if (options.min_bytes < 0 || last < options.min_bytes) {
    refuse("-b and -e", fmt::format("no size lies from {} to {} bytes", options.min_bytes, last),
           "give the smallest size with -b and the largest with -e");
  }
  if (!(options.step_factor > 1)) {
    refuse("-f", fmt::format("the factor {} does not raise the size", options.step_factor),
           "give a factor above 1");
  }
  std::vector<Bytes> sizes{Bytes(options.min_bytes)};
  while (sizes.size() <= most_bench_sizes) {
    const auto size = static_cast<double>(sizes.back().count());
    const double next = std::max(size + 1, std::round(size * options.step_factor));
    if (next > static_cast<double>(last) || sizes.back().count() == last) {
      return sizes;
    }
    sizes.emplace_back(static_cast<std::int64_t>(next));
  }
  refuse("-f",
         fmt::format("the factor {} gives more than {}", options.step_factor,
                     counted(most_bench_sizes, "size")),
         "give a larger factor");
}

void check_plan_fits(const plan::Plan& plan, Collective collective, const BenchOptions& options) {
  const std::string place = plan.source.empty() ? plan.name : plan.source;
  if (plan.collective != collective && plan.collective != Collective::custom) {
    refuse(place,
           fmt::format("the plan is for {}, not {}", name_of(plan.collective), name_of(collective)),
           fmt::format("run 'rankcast bench {}', or leave the plan out", name_of(plan.collective)));
  }
  if (options.ranks && *options.ranks != plan.members) {
    refuse(place,
           fmt::format("the plan is for {}, and --ranks is {}", counted(plan.members, "rank"),
                       *options.ranks),
           "leave out --ranks or the plan");
  }
  if (options.root != 0 && has_root(plan.collective) && options.root != plan.root) {
    refuse(place, fmt::format("the plan's root is {}, and --root is {}", plan.root, options.root),
           "leave out --root or the plan");
  }
}

/// Variants of a plan often keep its name, and then only their files tell them apart.
std::string column_name(const PlanHandle& plan, const std::vector<PlanHandle>& plans) {
  const std::string& source = plan.shared()->source;
  const bool has_namesake = std::ranges::any_of(plans, [&](const PlanHandle& other) {
    return other.name() == plan.name() && other.shared()->source != source;
  });
  return has_namesake && !source.empty() ? source : plan.name();
}

void warn_of_unlike_candidates(const std::vector<BenchCandidate>& candidates, Warnings& warnings) {
  const auto [fewest, most] = std::ranges::minmax_element(candidates, {}, &BenchCandidate::ranks);
  if (fewest->ranks != most->ranks) {
    warnings.add(fmt::format("{} runs on {} and {} on {}, so the winner is not a fair one",
                             fewest->name, counted(fewest->ranks, "rank"), most->name,
                             most->ranks));
  }
}

std::vector<BenchCandidate> bench_candidates(const BenchOptions& options, const Scenario& scenario,
                                             std::uint32_t ranks) {
  std::vector<BenchCandidate> candidates;
  const auto add = [&](const std::string& name) -> BenchCandidate& {
    std::string distinct = name;
    for (int copy = 2; std::ranges::count(candidates, distinct, &BenchCandidate::name) > 0;
         ++copy) {
      distinct = fmt::format("{} #{}", name, copy);
    }
    return candidates.emplace_back(BenchCandidate{distinct, ranks, options.root});
  };
  for (const PlanHandle& plan : options.plans) {
    BenchCandidate& candidate = add(column_name(plan, options.plans));
    candidate.ranks = plan.ranks();
    candidate.root = plan.shared()->root;
    candidate.selection.plan_of_node[0] = plan.shared();
    candidate.selection.ignore_size_windows = true;
  }
  for (const std::string& algorithm : options.algorithms) {
    add(algorithm).selection.algorithm = collectives::parse_algorithm(algorithm, "--algorithm");
  }
  if (candidates.empty()) {
    add("auto").selection = scenario.selection;
  }
  return candidates;
}

/// Node 0 of every rank.
Workload bench_workload(Collective collective, Bytes whole, const BenchCandidate& candidate) {
  const auto program = lone_collective(collective, whole, candidate.ranks, candidate.root);
  Workload workload{.name = std::string(name_of(collective)), .groups = {{.name = "world"}}};
  workload.ranks.assign(candidate.ranks, {.program = program, .groups = {GroupId(0)}});
  for (std::uint32_t rank = 0; rank < candidate.ranks; ++rank) {
    workload.groups[0].members.emplace_back(rank);
  }
  return workload;
}

/// One candidate's call at one size, ready to be simulated.
class BenchCall {
 public:
  BenchCall(Collective collective, Bytes size, const BenchCandidate& candidate,
            const Scenario& scenario, Warnings& warnings)
      : workload_(bench_workload(collective, size, candidate)),
        rank_programs_(make_rank_programs(workload_, *scenario.cluster, {}, warnings)),
        selector_(*scenario.cluster, candidate.selection, warnings),
        simulation_{workload_,
                    *scenario.cluster,
                    rank_programs_,
                    scenario.rules,
                    selector_,
                    scenario.engine,
                    exchanges_by_pairs(candidate.selection)} {}

  [[nodiscard]] const Simulation& simulation() const { return simulation_; }

  /// After the run: whichever of its blocks, its slots and its busiest link needs the most time by
  /// itself, or latency if the rest of the call's time is more than that.
  std::string bound(const CollectiveTimer& timer) {
    const Node& node = workload_.ranks.front().program->nodes.front();
    const auto schedule = selector_.schedule({GroupId(0), workload_.groups.front(), node, {}, 0});
    Time on_link;
    for (const auto& [link, bytes] : timer.loads) {
      on_link = std::max(on_link,
                         transfer_time(bytes, simulation_.cluster.links[link.index()].bandwidth));
    }
    const Time most = std::max({on_link, schedule->block_time, schedule->slot_time});
    if (timer.time - most > most) {
      return "latency";
    }
    if (most == on_link) {
      return "link";
    }
    return most == schedule->block_time ? "blocks" : "slots";
  }

 private:
  Workload workload_;
  std::vector<RankProgram> rank_programs_;
  collectives::Selector selector_;
  Simulation simulation_;
};

BenchRow time_candidate(Collective collective, Bytes size, const BenchCandidate& candidate,
                        const Scenario& scenario, const StopCheck& check, Warnings& warnings) {
  SimulationOptions options;
  options.progress = [&](const Progress& /*within_row*/) { check(); };
  CollectiveTimer timer;
  BenchCall call(collective, size, candidate, scenario, warnings);
  execute(call.simulation(), options, timer);
  const double algbw =
      timer.time > Time() ? static_cast<double>(size.count()) / to_nanoseconds(timer.time) : 0;
  return {.bytes = size.count(),
          .time_us = to_microseconds(timer.time),
          .algbw_gb_s = algbw,
          .busbw_gb_s = algbw * bus_factor(collective, candidate.ranks),
          .algorithm = timer.algorithm,
          .candidate = candidate.name,
          .ranks = candidate.ranks,
          .bound = call.bound(timer),
          .blocks = timer.blocks};
}

/// By size, and then by candidate.
std::vector<BenchRow> time_rows(Collective collective, const std::vector<Bytes>& sizes,
                                const std::vector<BenchCandidate>& candidates,
                                const Scenario& scenario, const BenchOptions& options,
                                Warnings& warnings) {
  SimulationOptions checking = static_cast<const SimulationOptions&>(options);
  for (const BenchCandidate& candidate : candidates) {
    check_run_size(BenchCall(collective, sizes.back(), candidate, scenario, warnings).simulation(),
                   checking);
    checking.notice = nullptr;
  }
  std::vector<BenchRow> rows(sizes.size() * candidates.size());
  std::vector<Warnings> row_warnings(rows.size());
  const auto size_of = [&](std::size_t row) { return sizes[row / candidates.size()]; };
  const auto time_row = [&](std::size_t row, const StopCheck& check) {
    rows[row] = time_candidate(collective, size_of(row), candidates[row % candidates.size()],
                               scenario, check, row_warnings[row]);
  };
  run_in_parallel(rows.size(), guarded(time_row), [&](std::size_t ended) {
    if (options.progress && ended < rows.size()) {
      options.progress(
          {static_cast<double>(ended) / static_cast<double>(rows.size()),
           format_size(size_of(ended)) + " " + candidates[ended % candidates.size()].name});
    }
  });
  for (const Warnings& of_row : row_warnings) {
    add_all(warnings, of_row.messages());
  }
  return rows;
}

/// The ranks that the cluster must hold; 0 if that is left to the cluster.
std::uint32_t bench_ranks(Collective collective, const BenchOptions& options) {
  std::uint32_t ranks = read_options_of({.ranks = options.ranks}).ranks.value_or(0);
  for (const PlanHandle& plan : options.plans) {
    check_plan_fits(*plan.shared(), collective, options);
    ranks = std::max(ranks, plan.ranks());
  }
  if (collective == Collective::custom && (options.plans.empty() || !options.algorithms.empty())) {
    refuse("COLLECTIVE", "'custom' has no built-in algorithm", "give a --plan and no --algorithm");
  }
  return ranks;
}

}  // namespace

BenchResult bench(const std::string& collective_name, const BenchOptions& options) {
  const Collective collective = collective_named(collective_name);
  const std::vector<Bytes> sizes = bench_sizes(options);
  Warnings warnings;
  std::uint32_t ranks = bench_ranks(collective, options);
  const Scenario scenario = prepare_scenario(options, ranks, warnings);
  ranks = ranks != 0 ? ranks : static_cast<std::uint32_t>(scenario.cluster->gpus.size());
  check_root(options.root, ranks);
  const std::vector<BenchCandidate> candidates = bench_candidates(options, scenario, ranks);
  warn_of_unlike_candidates(candidates, warnings);

  BenchResult result{.collective = std::string(name_of(collective)),
                     .cluster = scenario.cluster->name,
                     .network_model = std::string(name_of(scenario.rules.network))};
  result.rows = time_rows(collective, sizes, candidates, scenario, options, warnings);
  for (std::size_t first = 0; first < result.rows.size(); first += candidates.size()) {
    const auto rows = std::span(result.rows).subspan(first, candidates.size());
    const double least = std::ranges::min(rows, {}, &BenchRow::time_us).time_us;
    for (BenchRow& row : rows) {
      row.best = row.time_us == least;
    }
  }
  for (const BenchCandidate& candidate : candidates) {
    result.candidates.push_back(candidate.name);
  }
  result.warnings = warnings.messages();
  return result;
}

}  // namespace rankcast
