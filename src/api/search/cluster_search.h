#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "api/search/layout_space.h"
#include "api/search/unit_library.h"
#include "base/error.h"

namespace rankcast::layouts {

struct Candidate {
  /// What is to be found out next. Each costs more than the one before, and may raise the bound.
  enum class Step : std::uint8_t {
    chunks,  ///< It stands for all its interleavings.
    memory,  ///< It stands for all the ways of recomputing that make it fit.
    busiest_stage,
    busiest_replicas,
    all_stages,
    path,
    simulation,
    set_aside,  ///< It is too costly to simulate.
  };

  Layout layout;
  Time bound;
  Step step = Step::chunks;
  Bytes memory;
  std::optional<Time> finish;

  /// The bound, less an allowance, since a run rounds its times at other places.
  [[nodiscard]] Time least_finish() const { return scaled(bound, 1 - 1e-6); }
};

/// Branch and bound over the layouts on one cluster. It always works on the candidates with the
/// lowest bounds, and leaves those whose bound is above the last row's time.
class ClusterSearch {
 public:
  struct Settings {
    std::size_t rows = 1;
    bool is_exhaustive = false;
    bool tries_costly = false;  ///< Layouts with FSDP that would take minutes each to simulate.
    /// Called on the caller's thread, many times a second. It may throw.
    std::function<void()> report;
    std::function<bool()> is_out_of_time;
  };

  /// The space must outlive it.
  ClusterSearch(const LayoutSpace& space, const RunOptions& options, Settings settings,
                Warnings& warnings);

  /// Gives every layout its first bound. Throws an Error if none is valid.
  void list_layouts();
  /// Hands out the ids of candidates to simulate.
  std::vector<std::size_t> next(std::size_t most);
  void record(std::size_t id, Time finish);
  /// Takes back a candidate that was handed out.
  void put_back(std::size_t id) { enqueue(id); }

  [[nodiscard]] const Scenario& scenario() const { return placements_.plain(); }
  [[nodiscard]] std::int64_t gpus_in_node() const { return placements_.gpus_in_node(); }
  [[nodiscard]] const Candidate& candidate(std::size_t id) const { return candidates_.at(id); }
  /// The simulated ones that no bound rules out, the best first.
  [[nodiscard]] std::vector<const Candidate*> ranking() const;

  [[nodiscard]] std::size_t layouts() const { return layouts_; }
  [[nodiscard]] std::size_t traced() const { return traced_; }
  [[nodiscard]] std::size_t handed_out() const { return handed_out_; }
  /// The lowest bound of those that are left, if they could still be among the rows.
  [[nodiscard]] std::optional<Time> least_untried() const;
  /// Of those that are too costly to simulate and could be among the rows, the one with the lowest
  /// bound. Null if there is none.
  [[nodiscard]] const Candidate* best_set_aside() const;
  /// From 0 to 1: how far the lowest bound has risen towards the last row's time.
  [[nodiscard]] double progress() const;

 private:
  using Entry = std::pair<Time, std::size_t>;  ///< A bound and its candidate.

  struct Listed {
    std::vector<Candidate> candidates;
    std::size_t layouts = 0;
    std::optional<Error> first_error;
  };

  struct LazyColumn {
    std::mutex mutex;
    std::optional<Column> column;
  };

  /// The grids differ only in their stages and replicas.
  Listed list_on(std::span<const Grid> grids);
  /// With the first of its interleavings that is valid. Throws an Error if none is.
  [[nodiscard]] generator::Setup any_setup_of(Layout layout) const;
  const Column& column_of(const Grid& grid, const generator::Setup& setup);
  [[nodiscard]] bool is_too_costly(const generator::Setup& setup, const Column& column) const;
  std::vector<Candidate> with_chunks(const Layout& layout);
  std::vector<Candidate> made_to_fit(Candidate candidate);
  [[nodiscard]] bool fits(Bytes memory) const;
  /// What takes its place: itself, a step further, or several layouts, or none.
  std::vector<Candidate> refined(Candidate candidate);
  void refine(const std::vector<std::size_t>& ids);
  void enqueue(std::size_t id);
  [[nodiscard]] Time cutoff() const;

  const LayoutSpace& space_;
  Settings settings_;
  Placements placements_;
  std::map<Grid, LazyColumn> columns_;
  UnitLibrary library_;
  std::deque<Candidate> candidates_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
  std::multiset<Time> best_finishes_;
  std::optional<Time> first_simulated_bound_;
  std::size_t layouts_ = 0;
  std::size_t traced_ = 0;
  std::size_t handed_out_ = 0;
};

}  // namespace rankcast::layouts
