#include "rankcast/synthesis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "api/common/inputs.h"
#include "api/plan/plan_files.h"
#include "api/synth/contest.h"
#include "api/synth/synthesis_setting.h"
#include "base/choice.h"
#include "base/text.h"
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

/// Enters the plans of the first few algorithms, which are then timed as a user's plans are.
void enter_built_in_plans(const SynthesisSetting& setting, const synthesis::Problem& problem,
                          bool messages_only, Contest& contest, Warnings& warnings) {
  int left = 3;
  for (const BenchRow& row : contest.built_in_rows()) {
    if (contest.winner_fits() && (left <= 0 || row.time_us >= contest.winning_row().time_us)) {
      return;
    }
    const PlanHandle built_in = builtin_plan(
        std::string(name_of(problem.collective)),
        {row.candidate, setting.handle, problem.ranks(), problem.size.count(), problem.root});
    if (!messages_only || built_in.shared()->member_sets.empty()) {
      contest.enter_as_it_is(plan::Plan(*built_in.shared()));
      --left;
    } else {
      warnings.add(
          "a built-in algorithm that works in the switches is faster than the synthesized plans, "
          "but the output's format cannot express it");
    }
  }
}

/// Packing trees is slow on many ranks, and gains only where the bytes take most of the time.
bool is_worth_a_forest(const synthesis::Problem& problem, const Contest& contest) {
  constexpr std::uint32_t few_ranks = 32;
  const std::string& bound = contest.fastest_row().bound;
  return problem.ranks() <= few_ranks || bound == "link" || bound == "blocks";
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

  Contest contest(setting, problem, target_named(options.target));
  problem.most_blocks = contest.most_blocks();
  problem.offer = [&](plan::Plan&& plan) { return contest.enter(std::move(plan)); };
  contest.time_built_ins();
  std::optional<synthesis::Forest> forest;
  for (const Synthesizer method : methods) {
    if (method == Synthesizer::greedy) {
      synthesis::synthesize_greedy(problem);
    } else if (method == Synthesizer::sketch) {
      synthesis::synthesize_from_sketch(problem, setting.sketch.value_or(synthesis::Sketch()),
                                        options.time_limit_s, warnings);
    } else if (methods.size() == 1 || is_worth_a_forest(problem, contest)) {
      forest = synthesis::synthesize_forest(problem, options.pin_routes);
    }
  }
  contest.refine_winner();
  if (options.method.empty() && options.sketch.empty()) {
    enter_built_in_plans(setting, problem, options.messages_only || !options.target.empty(),
                         contest, warnings);
  }

  problem.report(1, "proving the plan");
  const plan::Plan& plan = *contest.winner().shared();
  if (const plan::Verdict verdict = plan::verify(plan); !verdict.correct()) {
    throw std::logic_error("the synthesized plan is wrong: " + verdict.describe());
  }
  if (forest && forest->pins_routes && plan.name == "forest") {
    warnings.add(
        "the plan pins some connections to paths that the router would not choose, which a "
        "real runtime ignores; --default-routes keeps to the router's paths");
  }

  const std::vector<SynthesisTrial> trials = contest.trials();
  SynthesisResult result{.plan = contest.winner(),
                         .method = plan.name,
                         .cluster = problem.cluster.name,
                         .bytes = problem.size.count(),
                         .chunks = plan.chunks * plan.instances,
                         .time_us = contest.winning_row().time_us,
                         .lower_bound_us = to_microseconds(synthesis::lower_bound(problem)),
                         .algbw_gb_s = contest.winning_row().algbw_gb_s,
                         .busbw_gb_s = contest.winning_row().busbw_gb_s,
                         .best_built_in = *std::ranges::find_if(trials, &SynthesisTrial::built_in),
                         .trials = trials,
                         .warnings = warnings.messages()};
  if (forest) {
    result.optimal_algbw_gb_s = forest->optimal_algbw / 1e9;
    result.packed_algbw_gb_s = forest->packed_algbw / 1e9;
    result.trees_per_rank = forest->trees_per_rank;
  }
  return result;
}

}  // namespace rankcast
