#include "rankcast/synthesis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "api/common/inputs.h"
#include "api/synth/synthesis_setting.h"
#include "base/choice.h"
#include "base/text.h"
#include "plan/builtin/algorithm.h"
#include "plan/synthesis/bounds.h"
#include "plan/synthesis/forest.h"
#include "plan/synthesis/greedy.h"
#include "plan/verify.h"
#include "rankcast/bench.h"
#include "rankcast/plans.h"

namespace rankcast {
namespace {

enum class Synthesizer : std::uint8_t { greedy, forest, sketch };
constexpr std::array<std::string_view, 3> synthesizer_names{"greedy", "forest", "sketch"};

bool synthesizer_implements(Synthesizer method, Collective collective) {
  return method == Synthesizer::greedy   ? synthesis::greedy_implements(collective)
         : method == Synthesizer::forest ? synthesis::forest_implements(collective)
                                         : synthesis::sketch_implements(collective);
}

/// The one that is asked for, or else those that apply and are quick at this size.
std::vector<Synthesizer> synthesizers_for(const SynthesisOptions& options, Collective collective,
                                          std::uint32_t ranks) {
  constexpr std::uint32_t quick_forest_ranks = 256;
  Synthesizer method = options.sketch.empty() ? Synthesizer::greedy : Synthesizer::sketch;
  if (!options.method.empty()) {
    method = static_cast<Synthesizer>(choose(options.method, synthesizer_names, "--method"));
  }
  if (!synthesizer_implements(method, collective)) {
    std::string known;
    for (auto kind = Collective{}; kind != Collective::custom;
         kind = static_cast<Collective>(static_cast<int>(kind) + 1)) {
      known += synthesizer_implements(method, kind)
                   ? (known.empty() ? "" : ", ") + std::string(name_of(kind))
                   : "";
    }
    refuse("COLLECTIVE",
           fmt::format("{} cannot synthesize {}", synthesizer_names[static_cast<int>(method)],
                       name_of(collective)),
           "choose one of " + known);
  }
  if (!options.sketch.empty() && method != Synthesizer::sketch && options.taccl_topology.empty()) {
    refuse("--sketch", "only --method sketch follows a sketch", "leave out one of the two");
  }
  if (options.method.empty() && options.sketch.empty() && ranks <= quick_forest_ranks &&
      synthesis::forest_implements(collective)) {
    return {Synthesizer::greedy, Synthesizer::forest};
  }
  return {method};
}

/// Those worth timing. Many simultaneous messages are slow to simulate, so the list shrinks as the
/// ranks grow.
std::vector<std::string> built_in_algorithms(const Cluster& cluster, Collective collective) {
  std::vector<std::string> names{"auto"};
  const std::size_t ranks = cluster.gpus.size();
  const auto add = [&](const std::string& name, std::size_t most_ranks) {
    const collectives::Algorithm algorithm = collectives::parse_algorithm(name, "");
    if (ranks > 1 && ranks <= most_ranks &&
        (algorithm.hierarchical
             ? cluster.dimensions.size() > 1
             : collectives::implements(algorithm.levels.front().method, collective))) {
      names.push_back(name);
    }
  };
  for (const char* name : {"ring", "hierarchical", "rotated", "multi-ring", "tree"}) {
    add(name, 256);
  }
  for (const char* name : {"pipelined", "halving-doubling", "bruck", "pairwise", "direct"}) {
    add(name, 64);
  }
  return names;
}

/// Times plans on the engine, and keeps the fastest.
class Contest {
 public:
  Contest(const SynthesisSetting& setting, const synthesis::Problem& problem) : problem_(problem) {
    options_.cluster = setting.handle;
    options_.ranks = problem.ranks();
    options_.min_bytes = problem.size.count();
    options_.root = problem.root;
    if (problem.progress) {
      options_.progress = [&problem](const Progress& progress) {
        problem.report(progress.done, "simulating " + progress.note);
      };
    }
  }

  Time enter(plan::Plan&& candidate) {
    BenchOptions options = options_;
    const PlanHandle& plan =
        options.plans.emplace_back(std::move(candidate), std::vector<std::string>());
    const BenchRow row = bench(std::string(name_of(problem_.collective)), options).rows.front();
    note({plan.name(), false, row.time_us});
    if (!winner || row.time_us < winning_row.time_us) {
      winner = plan;
      winning_row = row;
    }
    return round_to_time(row.time_us * 1e6);
  }

  /// Returns the names of those that beat the winner so far, the fastest first.
  std::vector<std::string> time_built_ins() {
    BenchOptions options = options_;
    options.algorithms = built_in_algorithms(problem_.cluster, problem_.collective);
    std::vector<BenchRow> rows = bench(std::string(name_of(problem_.collective)), options).rows;
    std::ranges::stable_sort(rows, {}, &BenchRow::time_us);
    std::vector<std::string> names;
    for (const BenchRow& row : rows) {
      note({row.algorithm, true, row.time_us});
      if (row.time_us < winning_row.time_us) {
        names.push_back(row.candidate);
      }
    }
    return names;
  }

  std::optional<PlanHandle> winner;
  BenchRow winning_row;
  std::vector<SynthesisTrial> trials;

 private:
  void note(const SynthesisTrial& trial) {
    if (const auto known = std::ranges::find(trials, trial.name, &SynthesisTrial::name);
        known != trials.end()) {
      known->time_us = std::min(known->time_us, trial.time_us);
    } else {
      trials.push_back(trial);
    }
  }

  const synthesis::Problem& problem_;
  BenchOptions options_;
};

/// Offers the plans of the first few algorithms, which are then timed as a user's plans are.
void offer_built_in_plans(const SynthesisSetting& setting, const synthesis::Problem& problem,
                          const std::vector<std::string>& names, bool messages_only,
                          Warnings& warnings) {
  int left = 3;
  for (std::size_t i = 0; i < names.size() && left > 0; ++i) {
    const PlanHandle built_in = builtin_plan(
        std::string(name_of(problem.collective)),
        {names[i], setting.handle, problem.ranks(), problem.size.count(), problem.root});
    if (!messages_only || built_in.shared()->member_sets.empty()) {
      problem.offer(plan::Plan(*built_in.shared()));
      --left;
    } else {
      warnings.add(
          "a built-in algorithm that works in the switches is faster than the synthesized plans, "
          "but the output's format cannot express it");
    }
  }
}

void check_synthesis_options(const SynthesisOptions& options, const synthesis::Problem& problem) {
  if (problem.size <= Bytes() || options.chunks == 0U) {
    refuse(options.chunks == 0U ? "--chunks" : "--size", "there is nothing to send",
           "give a value above 0");
  }
  if (problem.root >= problem.ranks() || (problem.root != 0 && !has_root(problem.collective))) {
    refuse("--root",
           fmt::format("{} on {} has no root {}", name_of(problem.collective),
                       counted(problem.ranks(), "rank"), problem.root),
           "give the rank that a broadcast starts from or a reduce ends at");
  }
}

}  // namespace

SynthesisResult synthesize(const std::string& collective_name, const SynthesisOptions& options) {
  const Collective collective = collective_named(collective_name);
  Warnings warnings;
  const SynthesisSetting setting = prepare_synthesis(options, warnings);
  synthesis::Problem problem{*setting.cluster, collective,     setting.size,
                             options.root,     options.chunks, options.seed};
  if (options.progress) {
    problem.progress = [&](double done, std::string_view stage) {
      options.progress({done, std::string(stage)});
    };
  }
  const std::vector<Synthesizer> methods = synthesizers_for(options, collective, problem.ranks());
  check_synthesis_options(options, problem);

  Contest contest(setting, problem);
  problem.offer = [&](plan::Plan&& plan) { return contest.enter(std::move(plan)); };
  std::optional<synthesis::Forest> forest;
  for (const Synthesizer method : methods) {
    if (method == Synthesizer::greedy) {
      synthesis::synthesize_greedy(problem);
    } else if (method == Synthesizer::forest) {
      forest = synthesis::synthesize_forest(problem, options.pin_routes);
    } else {
      synthesis::synthesize_from_sketch(problem, setting.sketch.value_or(synthesis::Sketch()),
                                        options.time_limit_s, warnings);
    }
  }
  const std::vector<std::string> faster = contest.time_built_ins();
  if (options.method.empty() && options.sketch.empty()) {
    offer_built_in_plans(setting, problem, faster, options.messages_only, warnings);
  }

  problem.report(1, "proving the plan");
  const plan::Plan& plan = *contest.winner->shared();
  if (const plan::Verdict verdict = plan::verify(plan); !verdict.correct()) {
    throw std::logic_error("the synthesized plan is wrong: " + verdict.describe());
  }
  if (forest && forest->pins_routes && plan.name == "forest") {
    warnings.add(
        "the plan pins some connections to paths that the router would not choose, which a "
        "real runtime ignores; --default-routes keeps to the router's paths");
  }

  std::ranges::stable_sort(contest.trials, {}, &SynthesisTrial::time_us);
  SynthesisResult result{
      .plan = *contest.winner,
      .method = plan.name,
      .cluster = problem.cluster.name,
      .bytes = problem.size.count(),
      .chunks = plan.chunks * plan.instances,
      .time_us = contest.winning_row.time_us,
      .lower_bound_us = to_microseconds(synthesis::lower_bound(problem)),
      .algbw_gb_s = contest.winning_row.algbw_gb_s,
      .busbw_gb_s = contest.winning_row.busbw_gb_s,
      .best_built_in = *std::ranges::find_if(contest.trials, &SynthesisTrial::built_in),
      .trials = contest.trials,
      .warnings = warnings.messages()};
  if (forest) {
    result.optimal_algbw_gb_s = forest->optimal_algbw / 1e9;
    result.packed_algbw_gb_s = forest->packed_algbw / 1e9;
    result.trees_per_rank = forest->trees_per_rank;
  }
  return result;
}

}  // namespace rankcast
