#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/breakdown.h"
#include "rankcast/error.h"
#include "rankcast/options.h"
#include "rankcast/training.h"
#include "rankcast/transformer.h"

namespace rankcast {

/// The flags of `search`. docs/search.md says which layouts are tried.
struct SearchOptions : SimulationOptions, BudgetOptions {
  /// The model, the global batch and the framework. Whatever is set there is fixed.
  TransformerOptions step;
  std::int64_t gpus = 0;
  std::vector<std::string> clusters;  ///< To compare. If there are none, `cluster` is searched.
  std::string algorithm;              ///< As in RunOptions.

  // These fix a degree even at 1, which `step` cannot.
  std::optional<std::int64_t> tp;
  std::optional<std::int64_t> cp;
  std::optional<std::int64_t> pp;
  std::optional<std::int64_t> dp;
  std::optional<std::int64_t> ep;
  std::optional<std::int64_t> interleave;
  std::optional<std::int64_t> micro_batch;

  std::int64_t top = 5;     ///< Rows for each cluster.
  bool breakdown = false;   ///< Fills SearchRow::breakdown, which takes another run of each row.
  bool exhaustive = false;  ///< Simulates every layout that fits. The rows are the same.
  /// In seconds. The search then ends with the best rows so far, and a warning.
  std::optional<double> time_limit;
  std::string report;  ///< An HTML file to write. It implies `breakdown`.
};

/// A layout that fits, and that was simulated.
struct SearchRow : Budget {
  std::string cluster;
  std::vector<std::string> flags;  ///< For `gen transformer`, the model's included.
  double finish_ns = 0;
  double bound_ns = 0;  ///< The lower bound that it had before it was simulated.
  double tokens_per_second = 0;
  std::optional<double> mfu;
  std::int64_t memory_bytes = 0;
  std::optional<std::int64_t> capacity_bytes;

  std::int64_t tp = 1;
  std::int64_t cp = 1;
  std::int64_t pp = 1;
  std::int64_t dp = 1;
  std::int64_t ep = 1;
  std::int64_t etp = 1;
  std::int64_t interleave = 1;
  std::int64_t micro_batch = 1;
  bool sequence_parallel = false;
  std::string sharding;  ///< "none", "optimizer" or "fsdp".
  std::string recompute;
  std::int64_t recompute_layers = 0;

  std::vector<StepPart> breakdown;
};

struct SearchResult {
  std::string model;
  std::int64_t parameters = 0;
  std::int64_t gpus = 0;
  std::int64_t step_tokens = 0;
  std::vector<std::string> clusters;
  /// The best of each cluster, all sorted by step time. If a cluster has none, a warning says what
  /// would fit.
  std::vector<SearchRow> rows;
  std::vector<SearchRow> others;  ///< Slower ones that their bound did not rule out.
  /// `layouts` were considered, `traced` had their whole step bounded, and `simulated` were run.
  /// The last two grow a little with the number of workers.
  std::map<std::string, std::uint64_t> counters;
  bool complete = true;  ///< False if a layout that could be a row was not simulated.
  std::vector<std::string> warnings;
};

/// Finds the fastest layouts that fit, on all cores. Throws an Error if no layout is valid.
SearchResult search(const SearchOptions& options);

std::string to_json(const SearchResult& result);
std::string summary(const SearchResult& result);

/// A layout that is worth simulating.
struct LayoutTrial {
  std::size_t cluster = 0;  ///< Its place in SearchResult::clusters.
  std::size_t id = 0;
  std::vector<std::string> flags;
};

/// A search whose simulations the caller runs, on other machines for example.
class LayoutSearch {
 public:
  explicit LayoutSearch(const SearchOptions& options);
  LayoutSearch(LayoutSearch&&) noexcept;
  LayoutSearch& operator=(LayoutSearch&&) noexcept;
  ~LayoutSearch();

  /// The most promising layouts that were not handed out yet and can still be among the rows. The
  /// search has ended when there are none and every trial has been recorded.
  std::vector<LayoutTrial> next(std::size_t most);
  void record(const LayoutTrial& trial, double finish_ns);
  /// Leaves the layout out, with a warning.
  void record_failure(const LayoutTrial& trial, const std::string& message);
  /// Runs the trials that are left on this machine's cores.
  void simulate_rest();

  /// Also writes the report, if the options name one.
  SearchResult finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The step time in nanoseconds. The options must be those of the trial's search.
double time_trial(const SearchOptions& options, const LayoutTrial& trial);

}  // namespace rankcast
