#include "api/search/cluster_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/parallel.h"
#include "base/text.h"

namespace rankcast::layouts {
namespace {

using Step = Candidate::Step;

/// The work of one round of bounding, and what a path takes of it. A small round wastes little on
/// candidates that the next simulation would rule out.
constexpr std::size_t round_weight = 256;
constexpr std::size_t path_weight = 32;

}  // namespace

ClusterSearch::ClusterSearch(const LayoutSpace& space, Scenario scenario, Settings settings)
    : space_(space),
      scenario_(std::move(scenario)),
      settings_(std::move(settings)),
      floors_(scenario_) {}

std::int64_t ClusterSearch::gpus_in_node() const {
  const std::vector<Gpu>& gpus = scenario_.cluster->gpus;
  return std::ranges::count(gpus, gpus.front().node, &Gpu::node);
}

ClusterSearch::GridLayouts ClusterSearch::list_on(const Grid& grid) {
  GridLayouts listed;
  for (Layout& layout : space_.layouts_on(grid)) {
    std::optional<generator::Setup> first;
    std::optional<PassBound> bound;
    for (const std::int64_t chunks : space_.interleavings(layout)) {
      layout.interleave = chunks;
      try {
        const generator::Setup setup = space_.setup_of(layout);
        if (!listed.column) {
          listed.column = std::make_unique<Column>(setup, *scenario_.cluster, floors_);
        }
        if (!bound) {
          bound.emplace(BoundContext{scenario_, *listed.column, floors_}, first.emplace(setup));
        }
        listed.candidates.push_back(
            {layout, listed.column.get(), bound->of(setup, PassBound::Detail::compute)});
      } catch (const Error& error) {
        listed.first_error = listed.first_error.value_or(error);
      }
    }
  }
  return listed;
}

void ClusterSearch::list_layouts() {
  const std::vector<Grid> grids = space_.grids(gpus_in_node());
  std::vector<GridLayouts> lists(grids.size());
  run_in_parallel(
      grids.size(),
      [&](std::size_t index, const StopCheck&) { lists[index] = list_on(grids[index]); },
      [&](std::size_t) { settings_.report(); });
  for (GridLayouts& listed : lists) {
    columns_.push_back(std::move(listed.column));
    for (Candidate& candidate : listed.candidates) {
      candidates_.push_back(std::move(candidate));
      enqueue(candidates_.size() - 1);
    }
  }
  layouts_ = candidates_.size();
  if (layouts_ > 0) {
    return;
  }
  for (const GridLayouts& listed : lists) {
    if (listed.first_error) {
      throw Error(*listed.first_error);
    }
  }
  refuse("--gpus", fmt::format("no layout of this model uses {}", counted(space_.gpus(), "GPU")),
         "they must be --tp times --cp times --pp times --dp, where --tp divides the heads, --cp "
         "the sequence and --dp the global batch");
}

bool ClusterSearch::fits(Bytes memory) const {
  const Bytes capacity = scenario_.costs.gpu.memory;
  return capacity == Bytes() || memory <= capacity;
}

std::vector<Candidate> ClusterSearch::refined(Candidate candidate) {
  const BoundContext context{scenario_, *candidate.column, floors_};
  const auto raise_by_passes = [&](Candidate& which, PassBound::Detail detail) {
    const generator::Setup setup = space_.setup_of(which.layout);
    which.bound = std::max(which.bound, PassBound(context, setup).of(setup, detail));
  };
  switch (candidate.step) {
    case Step::memory:
      candidate.memory = space_.memory_of(candidate.layout);
      candidate.needs_recomputation = !fits(candidate.memory);
      if (const Layout most = space_.recomputing_most(candidate.layout);
          candidate.needs_recomputation &&
          (most == candidate.layout || !fits(space_.memory_of(most)))) {
        return {};
      }
      candidate.step = Step::busiest_stage;
      break;
    case Step::busiest_stage:
      raise_by_passes(candidate, PassBound::Detail::busiest_stage);
      candidate.step = Step::all_stages;
      break;
    case Step::all_stages:
      raise_by_passes(candidate, PassBound::Detail::all_stages);
      candidate.step = candidate.needs_recomputation ? Step::recomputation : Step::path;
      break;
    case Step::recomputation: {
      std::vector<Candidate> ways;
      for (const Layout& layout :
           space_.recomputing_to_fit(candidate.layout, scenario_.costs.gpu.memory)) {
        ways.push_back(
            {layout, candidate.column, Time(), Step::path, false, space_.memory_of(layout)});
        raise_by_passes(ways.back(), PassBound::Detail::all_stages);
      }
      return ways;
    }
    default:
      candidate.bound =
          std::max(candidate.bound, path_bound(context, space_.setup_of(candidate.layout)));
      candidate.step = Step::simulation;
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

void ClusterSearch::enqueue(std::size_t id) { queue_.emplace(candidates_[id].bound, id); }

Time ClusterSearch::cutoff() const {
  return settings_.is_exhaustive || best_finishes_.size() < settings_.rows
             ? Time::max()
             : *best_finishes_.rbegin();
}

std::vector<std::size_t> ClusterSearch::next(std::size_t most) {
  while (true) {
    std::vector<std::size_t> ready;
    std::vector<std::size_t> rough;
    for (std::size_t weight = 0; ready.size() < most && weight < round_weight && !queue_.empty() &&
                                 queue_.top().first <= cutoff();
         queue_.pop()) {
      const Step step = candidates_[queue_.top().second].step;
      (step == Step::simulation ? ready : rough).push_back(queue_.top().second);
      weight += step == Step::simulation ? 0 : step == Step::path ? path_weight : 1;
    }
    if (rough.empty()) {
      if (!ready.empty() && !first_simulated_bound_) {
        first_simulated_bound_ = candidates_[ready.front()].bound;
      }
      handed_out_ += ready.size();
      return ready;
    }
    std::ranges::for_each(ready, [&](std::size_t id) { enqueue(id); });
    refine(rough);
  }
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
    if (candidate.finish && std::min(candidate.bound, *candidate.finish) <= cutoff()) {
      ranked.push_back(&candidate);
    }
  }
  std::ranges::sort(ranked, {}, [](const Candidate* candidate) {
    return std::tie(candidate->finish, candidate->memory, candidate->layout);
  });
  return ranked;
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
