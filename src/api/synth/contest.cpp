#include "api/synth/contest.h"

#include <algorithm>
#include <string>
#include <utility>

#include "cluster/library_model.h"
#include "plan/block_model.h"
#include "plan/builtin/algorithm.h"
#include "plan/builtin/block_choice.h"
#include "plan/builtin/library/library_filter.h"
#include "plan/formats/msccl/export.h"
#include "plan/instances.h"
#include "plan/messaging.h"

namespace rankcast {
namespace {

/// On more ranks a simulation takes seconds, so the typical message chooses the protocol.
constexpr std::uint32_t most_ranks_to_try_all = 64;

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

plan::Plan under_protocol(plan::Plan plan, plan::Protocol protocol) {
  plan.protocol = protocol;
  plan.messaging = plan::messaging_of(protocol);
  return plan;
}

}  // namespace

Contest::Contest(const SynthesisSetting& setting, const synthesis::Problem& problem,
                 std::optional<msccl::Target> target)
    : problem_(problem), target_(target) {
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

std::uint32_t Contest::most_blocks() const {
  // RCCL takes the fewest. The others have more, but a step can await only the first 128.
  const std::uint32_t of_runtime =
      target_.value_or(msccl::Target::rccl) == msccl::Target::rccl ? 64 : 128;
  const std::uint32_t of_gpu = problem_.cluster.gpu_model.multiprocessors;
  return problem_.cluster.library ? std::min(of_runtime, of_gpu > 0 ? of_gpu : of_runtime) : 0;
}

std::vector<plan::Protocol> Contest::protocols_for(const plan::Plan& plan) const {
  using plan::Protocol;
  constexpr std::int64_t most_tiles = 4;
  const LibraryModel& library = *problem_.cluster.library;
  collectives::LibraryFilter filter;
  filter.restrict({"", library.protocols}, "", problem_.cluster.name + ": protocols");
  std::vector<Protocol> protocols;
  for (const Protocol protocol : {Protocol::simple, Protocol::ll128, Protocol::ll}) {
    const Bytes tile = plan::message_limit(library, protocol, plan::messaging_of(protocol));
    if (filter.allows(problem_.collective, protocol) &&
        (protocols.empty() || problem_.size / plan.chunks <= tile * most_tiles * plan.instances)) {
      protocols.push_back(protocol);
    }
  }
  if (protocols.size() > 1 && problem_.ranks() > most_ranks_to_try_all) {
    Router router(problem_.cluster);
    std::vector<Rank> members;
    while (members.size() < problem_.ranks()) {
      members.emplace_back(members.size());
    }
    const auto topology = survey(problem_.cluster, router, members,
                                 collectives::layout_of(problem_.cluster, members));
    const Protocol best = best_blocks(library, filter, topology, plan, problem_.size).protocol;
    return {std::ranges::count(protocols, best) > 0 ? best : protocols.back()};
  }
  return protocols.empty() ? std::vector{Protocol::simple} : protocols;
}

Time Contest::enter(plan::Plan&& plan) {
  if (!problem_.cluster.library) {
    return enter_as_it_is(std::move(plan));
  }
  plan.instances = most_instances(plan, most_blocks());
  const std::vector<plan::Protocol> protocols = protocols_for(plan);
  // The plans of one problem mostly agree on their best protocol, so only the first tries all.
  if (winner_) {
    const plan::Protocol best = winner_->shared()->protocol;
    const bool applies = std::ranges::count(protocols, best) > 0;
    return enter_as_it_is(under_protocol(std::move(plan), applies ? best : protocols.back()));
  }
  Time least = Time::max();
  for (const plan::Protocol protocol : protocols) {
    least = std::min(least, enter_as_it_is(under_protocol(plan, protocol)));
  }
  explored_ = winner_->shared();
  return least;
}

void Contest::refine_winner() {
  // Blocks are taken from compute, so they must earn their place.
  constexpr double tolerance = 1.01;
  if (!problem_.cluster.library) {
    return;
  }
  const auto first = winner().shared();
  for (const plan::Protocol protocol : protocols_for(*first)) {
    if (protocol != first->protocol && first != explored_) {
      enter_as_it_is(under_protocol(*first, protocol));
    }
  }
  const double most_us = tolerance * winning_row_.time_us;
  for (std::uint32_t instances = first->instances;
       instances > 1 && winner().shared()->instances == instances;) {
    plan::Plan leaner = *winner().shared();
    leaner.instances = instances /= 2;
    run(std::move(leaner), most_us);
  }
}

Time Contest::enter_as_it_is(plan::Plan&& plan) {
  return run(std::move(plan), winning_row_.time_us);
}

Time Contest::run(plan::Plan&& plan, double us_to_beat) {
  BenchOptions options = options_;
  const PlanHandle& handle =
      options.plans.emplace_back(std::move(plan), std::vector<std::string>());
  const BenchRow row = bench(std::string(name_of(problem_.collective)), options).rows.front();
  note({handle.name(), false, row.time_us});
  const bool is_faster = !winner_ || row.time_us < us_to_beat;
  if (is_faster || !winner_fits_) {
    if (const bool does_fit = fits(*handle.shared()); does_fit || (is_faster && !winner_fits_)) {
      winner_ = handle;
      winning_row_ = row;
      winner_fits_ = does_fit;
    }
  }
  return round_to_time(row.time_us * 1e6);
}

bool Contest::fits(const plan::Plan& plan) const {
  // Blocks wait for each other, so all must be on the GPU at once.
  const std::uint32_t resident = problem_.cluster.gpu_model.multiprocessors;
  if (problem_.cluster.library && resident > 0 && blocks_of(plan) > resident) {
    return false;
  }
  return !target_ ||
         loader_objections(msccl::export_plan(with_instances_written_out(plan), target_), *target_)
             .empty();
}

void Contest::time_built_ins() {
  BenchOptions options = options_;
  options.algorithms = built_in_algorithms(problem_.cluster, problem_.collective);
  built_in_rows_ = bench(std::string(name_of(problem_.collective)), options).rows;
  std::ranges::stable_sort(built_in_rows_, {}, &BenchRow::time_us);
}

const BenchRow& Contest::fastest_row() const {
  const BenchRow& built_in = built_in_rows_.front();
  return winner_ && winning_row_.time_us < built_in.time_us ? winning_row_ : built_in;
}

std::vector<SynthesisTrial> Contest::trials() const {
  std::vector<SynthesisTrial> all = trials_;
  for (const BenchRow& row : built_in_rows_) {
    const auto known = std::ranges::find(all, row.algorithm, &SynthesisTrial::name);
    SynthesisTrial& trial =
        known != all.end() ? *known
                           : all.emplace_back(SynthesisTrial{row.algorithm, true, row.time_us});
    trial = {row.algorithm, true, std::min(trial.time_us, row.time_us)};
  }
  std::ranges::stable_sort(all, {}, &SynthesisTrial::time_us);
  return all;
}

void Contest::note(const SynthesisTrial& trial) {
  if (const auto known = std::ranges::find(trials_, trial.name, &SynthesisTrial::name);
      known != trials_.end()) {
    known->time_us = std::min(known->time_us, trial.time_us);
  } else {
    trials_.push_back(trial);
  }
}

}  // namespace rankcast
