#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "api/search/layout_space.h"
#include "api/search/step_bounds.h"
#include "base/error.h"

namespace rankcast::layouts {

struct Candidate {
  /// What is to be found out next. Each costs more than the one before, and may raise the bound.
  enum class Step : std::uint8_t {
    memory,
    busiest_stage,
    all_stages,
    recomputation,
    path,
    simulation,
  };

  Layout layout;
  const Column* column = nullptr;
  Time bound;
  Step step = Step::memory;
  bool needs_recomputation = false;  ///< It stands for all the ways of recomputing that fit.
  Bytes memory;
  std::optional<Time> finish;
};

/// Branch and bound over the layouts on one cluster. It always works on the candidates with the
/// lowest bounds, and leaves those whose bound is above the last row's time.
class ClusterSearch {
 public:
  struct Settings {
    std::size_t rows = 1;
    bool is_exhaustive = false;
    /// Called on the caller's thread, many times a second. It may throw.
    std::function<void()> report;
  };

  /// The space must outlive it.
  ClusterSearch(const LayoutSpace& space, Scenario scenario, Settings settings);

  /// Gives every layout its first bound. Throws an Error if none is valid.
  void list_layouts();
  /// Hands out the ids of candidates to simulate.
  std::vector<std::size_t> next(std::size_t most);
  void record(std::size_t id, Time finish);

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] std::int64_t gpus_in_node() const;
  [[nodiscard]] const Candidate& candidate(std::size_t id) const { return candidates_.at(id); }
  /// The simulated ones that no bound rules out, the best first.
  [[nodiscard]] std::vector<const Candidate*> ranking() const;

  [[nodiscard]] std::size_t layouts() const { return layouts_; }
  [[nodiscard]] std::size_t traced() const { return traced_; }
  [[nodiscard]] std::size_t handed_out() const { return handed_out_; }
  /// From 0 to 1: how far the lowest bound has risen towards the last row's time.
  [[nodiscard]] double progress() const;

 private:
  using Entry = std::pair<Time, std::size_t>;  ///< A bound and its candidate.

  struct GridLayouts {
    std::unique_ptr<Column> column;
    std::vector<Candidate> candidates;
    std::optional<Error> first_error;
  };

  GridLayouts list_on(const Grid& grid);
  [[nodiscard]] bool fits(Bytes memory) const;
  /// What takes its place: itself, a step further, or several layouts, or none.
  std::vector<Candidate> refined(Candidate candidate);
  void refine(const std::vector<std::size_t>& ids);
  void enqueue(std::size_t id);
  [[nodiscard]] Time cutoff() const;

  const LayoutSpace& space_;
  Scenario scenario_;
  Settings settings_;
  SoloFloors floors_;
  std::vector<std::unique_ptr<Column>> columns_;
  std::deque<Candidate> candidates_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::multiset<Time> best_finishes_;
  std::optional<Time> first_simulated_bound_;
  std::size_t layouts_ = 0;
  std::size_t traced_ = 0;
  std::size_t handed_out_ = 0;
};

}  // namespace rankcast::layouts
