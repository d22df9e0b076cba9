#include "api/search/cluster_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "api/search/pass_bound.h"
#include "api/search/path_bound.h"
#include "base/parallel.h"
#include "base/text.h"
#include "workload/generator/generator.h"

namespace rankcast::layouts {
namespace {

using Step = Candidate::Step;

/// The work of one round of bounding for each thread, and what a candidate's next step takes of it.
/// A small round wastes little on candidates that the next simulation would rule out.
constexpr std::size_t round_weight = 256;
constexpr std::array<std::size_t, 7> weight_of_step{1, 1, 8, 32, 16, 128, 0};

}  // namespace

ClusterSearch::ClusterSearch(const LayoutSpace& space, const RunOptions& options, Settings settings,
                             Warnings& warnings)
    : space_(space),
      settings_(std::move(settings)),
      placements_(options, static_cast<std::uint32_t>(space.gpus()), warnings) {}

const Column& ClusterSearch::column_of(const Grid& grid, const generator::Setup& setup) {
  LazyColumn& lazy = columns_.at(grid);
  const std::scoped_lock lock(lazy.mutex);
  return lazy.column ? *lazy.column : lazy.column.emplace(setup, placements_);
}

generator::Setup ClusterSearch::any_setup_of(Layout layout) const {
  std::optional<Error> first_error;
  for (const std::int64_t chunks : space_.interleavings(layout)) {
    layout.interleave = chunks;
    try {
      return space_.setup_of(layout);
    } catch (const Error& error) {
      first_error = first_error.value_or(error);
    }
  }
  throw Error(first_error.value());
}

ClusterSearch::Listed ClusterSearch::list_on(std::span<const Grid> grids) {
  Listed listed;
  std::map<std::tuple<std::int64_t, bool, bool>, Time> micro_batch_times;
  for (const Grid& grid : grids) {
    for (const Layout& layout : space_.layouts_on(grid)) {
      try {
        // What a stage recomputes whole depends on the number of stages.
        Layout plain = layout;
        plain.recompute_layers = 0;
        const generator::Setup setup = any_setup_of(plain);
        Time& time = micro_batch_times[{layout.micro_batch, layout.sequence_parallel, layout.fsdp}];
        if (time == Time()) {
          UnitLibrary used_once;
          time = PassBound(setup, column_of(grid, setup), used_once).of_micro_batch(setup);
        }
        const auto micro_batches = static_cast<double>(setup.schedule.pipeline.micro_batches);
        listed.candidates.push_back(
            {layout, scaled(time, micro_batches / static_cast<double>(grid.pp))});
        listed.layouts += space_.interleavings(layout).size();
      } catch (const Error& error) {
        listed.first_error = listed.first_error.value_or(error);
      }
    }
  }
  return listed;
}

void ClusterSearch::list_layouts() {
  std::map<Grid, std::vector<Grid>> by_layer_split;
  for (const Grid& grid : space_.grids(gpus_in_node())) {
    columns_.try_emplace(grid);
    // The grid with the fewest replicas has all the micro-batches, and its column serves them all.
    std::vector<Grid>& alike = by_layer_split[{grid.tp, grid.cp, 1, 1, grid.ep, grid.etp}];
    alike.insert(alike.begin(), grid);
  }
  std::vector<std::span<const Grid>> tasks;
  tasks.reserve(by_layer_split.size());
  for (const auto& [split, grids] : by_layer_split) {
    tasks.emplace_back(grids);
  }
  std::vector<Listed> lists(tasks.size());
  run_in_parallel(
      tasks.size(),
      [&](std::size_t index, const StopCheck&) { lists[index] = list_on(tasks[index]); },
      [&](std::size_t) { settings_.report(); });
  for (Listed& listed : lists) {
    layouts_ += listed.layouts;
    for (Candidate& candidate : listed.candidates) {
      candidates_.push_back(std::move(candidate));
      enqueue(candidates_.size() - 1);
    }
  }
  if (layouts_ > 0) {
    return;
  }
  for (const Listed& listed : lists) {
    if (listed.first_error) {
      throw Error(*listed.first_error);
    }
  }
  refuse("--gpus",
         fmt::format("no layout of this model uses {}{}", counted(space_.gpus(), "GPU"),
                     space_.fixed_degrees()),
         "they must be --tp times --cp times --pp times --dp, where --tp divides the heads, --cp "
         "the sequence and --dp the global batch");
}

bool ClusterSearch::fits(Bytes memory) const {
  const Bytes capacity = scenario().costs.gpu.memory;
  return capacity == Bytes() || memory <= capacity;
}

/// FSDP's rings run message by message while they share links with other groups, and do so twice
/// to gather and once to reduce each layer of each micro-batch.
bool ClusterSearch::is_too_costly(const generator::Setup& setup, const Column& column) const {
  constexpr double most_messages = 1e8;
  const TransformerOptions& options = setup.options;
  const bool shares_links = options.tp * options.cp * options.pp * options.ep > 1;
  const std::int64_t calls = 3 * setup.model.layers * setup.schedule.pipeline.micro_batches;
  return !settings_.tries_costly && shares_links &&
         static_cast<double>(calls) * column.ring_messages() > most_messages;
}

std::vector<Candidate> ClusterSearch::with_chunks(const Layout& layout) {
  std::vector<Candidate> candidates;
  std::optional<PassBound> bound;
  for (const std::int64_t chunks : space_.interleavings(layout)) {
    Layout interleaved = layout;
    interleaved.interleave = chunks;
    try {
      const generator::Setup setup = space_.setup_of(interleaved);
      PassBound& passes =
          bound ? *bound : bound.emplace(setup, column_of(layout.grid, setup), library_);
      candidates.push_back({interleaved, passes.by_links(setup), Step::memory});
    } catch (const Error&) {
      continue;
    }
  }
  return candidates;
}

std::vector<Candidate> ClusterSearch::made_to_fit(Candidate candidate) {
  candidate.memory = space_.memory_of(candidate.layout);
  candidate.step = Step::busiest_stage;
  if (fits(candidate.memory)) {
    return {candidate};
  }
  const Layout most = space_.recomputing_most(candidate.layout);
  if (most == candidate.layout || !fits(space_.memory_of(most))) {
    return {};
  }
  std::vector<Candidate> ways;
  for (const Layout& layout :
       space_.recomputing_to_fit(candidate.layout, scenario().costs.gpu.memory)) {
    const generator::Setup setup = space_.setup_of(layout);
    ways.push_back({layout,
                    PassBound(setup, column_of(layout.grid, setup), library_).by_links(setup),
                    Step::busiest_stage, space_.memory_of(layout)});
  }
  return ways;
}

std::vector<Candidate> ClusterSearch::refined(Candidate candidate) {
  if (candidate.step == Step::chunks) {
    return with_chunks(candidate.layout);
  }
  if (candidate.step == Step::memory) {
    return made_to_fit(std::move(candidate));
  }
  const generator::Setup setup = space_.setup_of(candidate.layout);
  const Column& column = column_of(candidate.layout.grid, setup);
  PassBound passes(setup, column, library_);
  const auto go_on = [&](Time bound, Step step) {
    candidate.bound = std::max(candidate.bound, bound);
    candidate.step = step;
  };
  if (candidate.step != Step::path && placements_.follows_traffic()) {
    candidate.step = is_too_costly(setup, column) ? Step::set_aside : Step::path;
    return {candidate};
  }
  switch (candidate.step) {
    case Step::busiest_stage:
      go_on(passes.by_busiest_stage(setup, Timed::within_replica),
            setup.features.gathers_each_pass ? Step::busiest_replicas : Step::all_stages);
      break;
    case Step::busiest_replicas:
      go_on(passes.by_busiest_stage(setup, Timed::all),
            is_too_costly(setup, column) ? Step::set_aside : Step::all_stages);
      break;
    case Step::all_stages:
      go_on(passes.by_all_stages(setup), Step::path);
      break;
    default: {
      const Workload step = generator::generate_transformer(setup);
      go_on(placements_.follows_traffic()
                ? path_bound(Column(setup, placements_, &step), setup, step)
                : path_bound(column, setup, step),
            Step::simulation);
    }
  }
  return {candidate};
}

void ClusterSearch::refine(const std::vector<std::size_t>& ids) {
  std::vector<std::vector<Candidate>> successors(ids.size());
  run_in_parallel(
      ids.size(),
      [&](std::size_t index, const StopCheck&) {
        successors[index] = refined(candidates_[ids[index]]);
      },
      [&](std::size_t) { settings_.report(); });
  for (std::size_t index = 0; index < ids.size(); ++index) {
    traced_ += candidates_[ids[index]].step == Step::path ? 1 : 0;
    for (std::size_t nth = 0; nth < successors[index].size(); ++nth) {
      (nth == 0 ? candidates_[ids[index]] : candidates_.emplace_back()) = successors[index][nth];
      enqueue(nth == 0 ? ids[index] : candidates_.size() - 1);
    }
  }
}

void ClusterSearch::enqueue(std::size_t id) {
  if (candidates_[id].step != Step::set_aside) {
    queue_.emplace(candidates_[id].least_finish(), id);
  }
}

Time ClusterSearch::cutoff() const {
  return settings_.is_exhaustive || best_finishes_.size() < settings_.rows
             ? Time::max()
             : *best_finishes_.rbegin();
}

std::vector<std::size_t> ClusterSearch::next(std::size_t most) {
  const std::size_t most_weight = round_weight * parallel_threads();
  while (!settings_.is_out_of_time()) {
    std::vector<std::size_t> ready;
    std::vector<std::size_t> rough;
    for (std::size_t weight = 0; ready.size() < most && weight < most_weight && !queue_.empty() &&
                                 queue_.top().first <= cutoff();
         queue_.pop()) {
      const Step step = candidates_[queue_.top().second].step;
      (step == Step::simulation ? ready : rough).push_back(queue_.top().second);
      weight += weight_of_step[static_cast<std::size_t>(step)];
    }
    if (rough.empty()) {
      if (!ready.empty() && !first_simulated_bound_) {
        first_simulated_bound_ = candidates_[ready.front()].least_finish();
      }
      handed_out_ += ready.size();
      return ready;
    }
    std::ranges::for_each(ready, [&](std::size_t id) { enqueue(id); });
    refine(rough);
  }
  return {};
}

void ClusterSearch::record(std::size_t id, Time finish) {
  if (std::exchange(candidates_.at(id).finish, finish)) {
    return;
  }
  best_finishes_.insert(finish);
  if (best_finishes_.size() > settings_.rows) {
    best_finishes_.erase(std::prev(best_finishes_.end()));
  }
}

std::vector<const Candidate*> ClusterSearch::ranking() const {
  std::vector<const Candidate*> ranked;
  for (const Candidate& candidate : candidates_) {
    if (candidate.finish && std::min(candidate.least_finish(), *candidate.finish) <= cutoff()) {
      ranked.push_back(&candidate);
    }
  }
  std::ranges::sort(ranked, {}, [](const Candidate* candidate) {
    return std::tie(candidate->finish, candidate->memory, candidate->layout);
  });
  return ranked;
}

std::optional<Time> ClusterSearch::least_untried() const {
  return queue_.empty() || queue_.top().first > cutoff() ? std::nullopt
                                                         : std::optional(queue_.top().first);
}

const Candidate* ClusterSearch::best_set_aside() const {
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates_) {
    if (candidate.step == Step::set_aside && candidate.least_finish() <= cutoff() &&
        (best == nullptr ||
         std::tie(candidate.bound, candidate.layout) < std::tie(best->bound, best->layout))) {
      best = &candidate;
    }
  }
  return best;
}

double ClusterSearch::progress() const {
  if (!first_simulated_bound_ || best_finishes_.empty()) {
    return 0;
  }
  if (settings_.is_exhaustive || queue_.empty()) {
    return static_cast<double>(handed_out_) / static_cast<double>(handed_out_ + queue_.size());
  }
  const double risen = to_seconds(queue_.top().first - *first_simulated_bound_);
  const double gap = to_seconds(*best_finishes_.rbegin() - *first_simulated_bound_);
  return cutoff() == Time::max() || gap <= 0 ? 0 : std::clamp(risen / gap, 0.0, 1.0);
}

}  // namespace rankcast::layouts
