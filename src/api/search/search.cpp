#include "rankcast/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <list>
#include <optional>
#include <utility>

#include "api/common/inputs.h"
#include "api/options/option_words.h"
#include "api/run/budget.h"
#include "api/run/step_time.h"
#include "api/run/training.h"
#include "api/search/cluster_search.h"
#include "api/search/shortfall.h"
#include "base/io/file_guard.h"
#include "base/io/output_file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/reports.h"
#include "workload/generator/generator.h"
#include "workload/generator/setup/totals.h"

namespace rankcast {
namespace {

using layouts::Candidate;
using layouts::ClusterSearch;
using Clock = std::chrono::steady_clock;

RunOptions run_options_on(const SearchOptions& options, std::size_t cluster) {
  RunOptions run_options;
  static_cast<SimulationOptions&>(run_options) = static_cast<const SimulationOptions&>(options);
  run_options.cluster = options.clusters.empty() ? options.cluster : options.clusters.at(cluster);
  run_options.algorithm = options.algorithm;
  run_options.free_network = "never";
  run_options.progress = nullptr;
  run_options.notice = nullptr;
  return run_options;
}

/// For one task among several, whose progress the caller reports.
RunOptions stoppable(RunOptions options, const StopCheck& stop) {
  options.progress = [&stop](const Progress&) { stop(); };
  return options;
}

void describe_layout(SearchRow& row, const generator::Setup& setup) {
  const TransformerOptions& options = setup.options;
  row.tp = options.tp;
  row.cp = options.cp;
  row.pp = options.pp;
  row.dp = options.dp;
  row.ep = options.ep;
  row.etp = setup.etp;
  row.interleave = options.interleave;
  row.micro_batch = options.micro_batch;
  row.sequence_parallel = setup.sequence_parallel;
  row.sharding = options.fsdp ? "fsdp" : options.distributed_optimizer ? "optimizer" : "none";
  row.recompute = options.recompute.empty() ? "none" : options.recompute;
  row.recompute_layers = options.recompute_layers;
}

}  // namespace

class LayoutSearch::State {
 public:
  explicit State(const SearchOptions& options) : options_(options), space_(options) {
    check_budget(options);
    if (options.top < 1) {
      refuse("--top", fmt::format("{} is out of range", options.top), "give at least 1");
    }
    for (std::size_t index = 0; index < std::max<std::size_t>(options.clusters.size(), 1);
         ++index) {
      add_cluster(index);
    }
    if (!options.report.empty()) {
      report_file_.emplace(options.report);
      options_.breakdown = true;
    }
    for (Site& site : sites_) {
      site.search.list_layouts();
    }
  }

  std::vector<LayoutTrial> next(std::size_t most) {
    std::vector<LayoutTrial> trials;
    for (std::size_t cluster = 0; cluster < sites_.size() && trials.size() < most; ++cluster) {
      ClusterSearch& search = sites_[cluster].search;
      for (const std::size_t id : search.next(most - trials.size())) {
        trials.push_back({cluster, id, space_.flags_of(search.candidate(id).layout)});
      }
    }
    return trials;
  }

  void record(const LayoutTrial& trial, Time finish) {
    sites_.at(trial.cluster).search.record(trial.id, finish);
    report();
  }

  void record_failure(const LayoutTrial& trial, const std::string& message) {
    Site& site = sites_.at(trial.cluster);
    if (site.failures++ == 0) {
      site.first_failure = fmt::format("{}: {}", command_line(trial.flags), message);
    }
  }

  /// A core takes the next trial as soon as it is free, since some take far longer than others.
  void simulate_rest() {
    std::atomic<bool> is_abandoned = false;
    std::list<RunningTrial> running;
    try {
      for (bool has_room = true;; report()) {
        for (LayoutTrial& trial : next(has_room ? parallel_threads() - running.size() : 0)) {
          running.push_back(start(std::move(trial), is_abandoned));
        }
        if (running.empty()) {
          return;
        }
        running.front().outcome.wait_for(std::chrono::milliseconds(5));
        has_room = running.remove_if([this](RunningTrial& one) { return collect(one); }) > 0;
      }
    } catch (...) {
      is_abandoned = true;
      throw;
    }
  }

  SearchResult finish() {
    const generator::Model& model = space_.model();
    SearchResult result{.model = model.name,
                        .parameters = generator::parameters_of_model(model),
                        .gpus = space_.gpus(),
                        .step_tokens = space_.global_batch() * model.seq};
    Warnings warnings = warnings_;
    for (const Site& site : sites_) {
      add_rows(site, result, warnings);
      result.counters["layouts"] += site.search.layouts();
      result.counters["traced"] += site.search.traced();
      result.counters["simulated"] += site.search.handed_out();
    }
    std::ranges::stable_sort(result.rows, {}, &SearchRow::finish_ns);
    std::ranges::stable_sort(result.others, {}, &SearchRow::finish_ns);
    result.warnings = warnings.messages();
    if (std::optional<OutputFile> file = std::exchange(report_file_, std::nullopt)) {
      file->write(report_html(result));
      file->commit();
    }
    return result;
  }

 private:
  /// One cluster's part of the search.
  struct Site {
    Site(RunOptions run_options, const layouts::LayoutSpace& space,
         ClusterSearch::Settings settings, Warnings& warnings)
        : options(std::move(run_options)), search(space, options, std::move(settings), warnings) {}

    [[nodiscard]] std::string name() const {
      const std::string& spec = options.cluster.spec();
      return spec.empty() || spec.starts_with('{') ? search.scenario().cluster->name : spec;
    }

    RunOptions options;
    ClusterSearch search;
    std::map<const Candidate*, std::vector<std::string>> warnings_of;
    std::int64_t failures = 0;
    std::string first_failure;
  };

  struct Outcome {
    Time finish;
    Warnings warnings;
  };

  struct RunningTrial {
    LayoutTrial trial;
    std::future<Outcome> outcome;
    Clock::time_point start = Clock::now();
  };

  RunningTrial start(LayoutTrial trial, const std::atomic<bool>& is_abandoned) const {
    const Site& site = sites_[trial.cluster];
    const auto simulate = [this, &site, &is_abandoned,
                           candidate = site.search.candidate(trial.id)] {
      const StopCheck stop = [&] {
        if (is_abandoned || is_out_of_time()) {
          throw TaskStopped();
        }
      };
      Outcome outcome;
      outcome.finish =
          step_time(workload_of(candidate), stoppable(site.options, stop), outcome.warnings);
      return outcome;
    };
    return {std::move(trial), std::async(simulate)};
  }

  [[nodiscard]] bool is_out_of_time() const {
    return options_.time_limit &&
           std::chrono::duration<double>(Clock::now() - start_).count() >= *options_.time_limit;
  }

  void give_notice_if_slow(const RunningTrial& running) {
    if (options_.notice && !options_.time_limit && !has_given_notice_ &&
        Clock::now() - running.start > std::chrono::minutes(1)) {
      has_given_notice_ = true;
      options_.notice(fmt::format(
          "the layout {} is slow to simulate, and others may be too; flags that fix a choice "
          "shorten the search, and so does --time-limit",
          command_line(running.trial.flags)));
    }
  }

  /// Records the trial, if it has ended.
  bool collect(RunningTrial& running) {
    if (running.outcome.wait_for(std::chrono::seconds(0)) == std::future_status::timeout) {
      give_notice_if_slow(running);
      return false;
    }
    Outcome outcome;
    try {
      outcome = running.outcome.get();
    } catch (const TaskStopped&) {
      sites_[running.trial.cluster].search.put_back(running.trial.id);
      return true;
    } catch (const Error& error) {
      record_failure(running.trial, std::string(error.cause()));
      return true;
    }
    Site& site = sites_[running.trial.cluster];
    site.warnings_of[&site.search.candidate(running.trial.id)] = outcome.warnings.messages();
    record(running.trial, outcome.finish);
    return true;
  }

  void add_cluster(std::size_t index) {
    const Site& site = sites_.emplace_back(
        run_options_on(options_, index), space_,
        ClusterSearch::Settings{static_cast<std::size_t>(options_.top), options_.exhaustive,
                                options_.exhaustive || space_.fixes_fsdp(), [this] { report(); },
                                [this] { return is_out_of_time(); }},
        warnings_);
    if (site.search.scenario().costs.gpu.memory == Bytes()) {
      warnings_.add(site.name() +
                    ": the GPU's memory is not given, so every layout is taken to fit; set memory "
                    "in the cluster's gpu block");
    }
  }

  void report() const {
    if (!options_.progress) {
      return;
    }
    double done = 0;
    std::size_t simulated = 0;
    for (const Site& site : sites_) {
      done += site.search.progress() / static_cast<double>(sites_.size());
      simulated += site.search.handed_out();
    }
    options_.progress({done, simulated == 0 ? "bounding layouts"
                                            : fmt::format("simulating layout {}", simulated)});
  }

  void in_parallel(std::size_t count,
                   const std::function<void(std::size_t, const StopCheck&)>& task) const {
    run_in_parallel(count, task, [this](std::size_t) { report(); });
  }

  [[nodiscard]] WorkloadHandle workload_of(const Candidate& candidate) const {
    return {generator::generate_transformer(space_.setup_of(candidate.layout)), {}};
  }

  [[nodiscard]] SearchRow row_of(const Site& site, const Candidate& candidate) const {
    const generator::Setup setup = space_.setup_of(candidate.layout);
    SearchRow row;
    row.finish_ns = to_nanoseconds(candidate.finish.value_or(Time()));
    const TrainingResult training =
        rate_step(generator::describe_step(setup), space_.gpus(), site.search.scenario().costs.gpu,
                  row.finish_ns, options_);
    static_cast<Budget&>(row) = static_cast<const Budget&>(training);
    row.cluster = site.name();
    row.flags = space_.flags_of(candidate.layout);
    row.bound_ns = to_nanoseconds(candidate.least_finish());
    row.tokens_per_second = training.tokens_per_second;
    row.mfu = training.mfu;
    row.memory_bytes = training.memory_bytes;
    row.capacity_bytes = training.capacity_bytes;
    describe_layout(row, setup);
    return row;
  }

  /// Returns whether a layout that was not simulated could be among the rows.
  bool warn_of_untried(const Site& site, Warnings& warnings) const {
    const std::optional<Time> untried = site.search.least_untried();
    if (untried) {
      warnings.add(fmt::format(
          "{}: the time limit ended the search, and a layout that was not simulated may take as "
          "little as {}",
          site.name(), format_time(*untried)));
    }
    const Candidate* costly = site.search.best_set_aside();
    if (costly != nullptr) {
      warnings.add(
          fmt::format("{}: some layouts with FSDP were left out, since each would take from "
                      "minutes to hours to "
                      "simulate; --fsdp searches them. The step may take as little as {} with {}",
                      site.name(), format_time(costly->least_finish()),
                      command_line(space_.flags_of(costly->layout))));
    }
    return untried || costly != nullptr;
  }

  void add_rows(const Site& site, SearchResult& result, Warnings& warnings) const {
    result.clusters.push_back(site.name());
    const std::vector<const Candidate*> ranking = site.search.ranking();
    const std::size_t first = result.rows.size();
    const std::size_t listed = std::min(ranking.size(), static_cast<std::size_t>(options_.top));
    for (std::size_t place = 0; place < ranking.size(); ++place) {
      (place < listed ? result.rows : result.others).push_back(row_of(site, *ranking[place]));
    }
    in_parallel(options_.breakdown ? listed : 0, [&](std::size_t place, const StopCheck& stop) {
      result.rows[first + place].breakdown =
          run(workload_of(*ranking[place]), stoppable(site.options, stop)).analysis.breakdown;
    });
    const bool is_complete = !warn_of_untried(site, warnings);
    result.complete = result.complete && is_complete;
    if (site.failures > 0) {
      warnings.add(fmt::format("{}: {} could not be simulated, such as {}", site.name(),
                               counted(site.failures, "layout"), site.first_failure));
    } else if (site.search.handed_out() == 0 && is_complete) {
      warnings.add(site.name() + ": " +
                   explain_shortfall(space_, site.search.scenario().costs.gpu.memory,
                                     site.search.gpus_in_node()));
    }
    if (const auto best = site.warnings_of.find(listed > 0 ? ranking.front() : nullptr);
        best != site.warnings_of.end()) {
      add_all(warnings, best->second);
    }
  }

  Clock::time_point start_ = Clock::now();
  bool has_given_notice_ = false;
  SearchOptions options_;
  layouts::LayoutSpace space_;
  Warnings warnings_;
  std::deque<Site> sites_;
  std::optional<OutputFile> report_file_;
};

LayoutSearch::LayoutSearch(const SearchOptions& options) {
  const FileGuard guard;
  state_ = std::make_unique<State>(options);
}

LayoutSearch::LayoutSearch(LayoutSearch&&) noexcept = default;

LayoutSearch& LayoutSearch::operator=(LayoutSearch&&) noexcept = default;

LayoutSearch::~LayoutSearch() = default;

std::vector<LayoutTrial> LayoutSearch::next(std::size_t most) { return state_->next(most); }

void LayoutSearch::record(const LayoutTrial& trial, double finish_ns) {
  state_->record(trial, round_to_time(finish_ns * 1e3));
}

void LayoutSearch::record_failure(const LayoutTrial& trial, const std::string& message) {
  state_->record_failure(trial, message);
}

void LayoutSearch::simulate_rest() { state_->simulate_rest(); }

SearchResult LayoutSearch::finish() { return state_->finish(); }

SearchResult search(const SearchOptions& options) {
  LayoutSearch layout_search(options);
  layout_search.simulate_rest();
  return layout_search.finish();
}

double time_trial(const SearchOptions& options, const LayoutTrial& trial) {
  TransformerOptions step;
  read_words(trial.flags, options_of(step), "the trial's flags");
  RunOptions run_options = run_options_on(options, trial.cluster);
  run_options.progress = options.progress;
  Warnings unused;
  return to_nanoseconds(step_time(transformer(step), run_options, unused));
}

}  // namespace rankcast
