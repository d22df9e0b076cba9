#include "api/advise/advise.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "api/advise/proposals.h"
#include "api/options/option_words.h"
#include "api/run/kept_options.h"
#include "api/run/step_time.h"
#include "base/parallel.h"
#include "base/table.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

using advice::Proposal;

constexpr double least_gain = 0.005;

class Adviser {
 public:
  Adviser(const WorkloadHandle& workload, const RunOptions& options, const RunResult& result)
      : workload_(workload), options_(options), result_(result) {}

  /// The first proposal changes nothing, to show that the flags still make this workload.
  void propose_for_step(const Cluster& cluster, Warnings& warnings) {
    try {
      step_ = kept_options(*workload_.shared());
      if (step_) {
        proposals_ = advice::propose_for_step(*step_, result_, cluster);
      } else if (workload_.shared()->training.value_or(TrainingStep()).parameters > 0) {
        // A captured step states only its memory, and was never generated.
        warnings.add(
            "--advise tried only changes to the network, since the workload does not hold the "
            "flags of `gen transformer`; generate the step again to have other layouts tried");
      }
    } catch (const Error& error) {
      warnings.add(fmt::format("--advise cannot generate the step again: {}", error.cause()));
    }
    if (!proposals_.empty()) {
      proposals_.insert(proposals_.begin(), Proposal{.step = step_});
    }
  }

  void propose_for_network(const Cluster& cluster) {
    for (Proposal& proposal : advice::propose_for_network(options_, result_, cluster)) {
      proposals_.push_back(std::move(proposal));
    }
  }

  std::vector<Advice> try_all(Warnings& warnings) {
    std::vector<std::optional<Advice>> tried(proposals_.size());
    run_in_parallel(
        proposals_.size(),
        [&](std::size_t index, const StopCheck& stop) {
          tried[index] = try_one(proposals_[index], stop);
        },
        [&](std::size_t ended) {
          if (options_.progress) {
            options_.progress({static_cast<double>(ended) / static_cast<double>(proposals_.size()),
                               "trying changes"});
          }
        });
    const bool is_stale = !proposals_.empty() && proposals_.front().step &&
                          (!tried.front() || tried.front()->finish_ns != result_.finish_ns);
    if (is_stale) {
      warnings.add(
          "--advise tried no other flags of `gen transformer`, since those in the workload no "
          "longer make this step; generate it again");
    }
    std::vector<std::pair<Advice, std::string>> helpful;
    for (std::size_t index = 0; index < tried.size(); ++index) {
      if (tried[index] && tried[index]->finish_ns < (1 - least_gain) * result_.finish_ns &&
          !(is_stale && proposals_[index].step)) {
        helpful.emplace_back(*tried[index], proposals_[index].kind);
      }
    }
    return best_of_each_kind(std::move(helpful));
  }

 private:
  static std::vector<Advice> best_of_each_kind(std::vector<std::pair<Advice, std::string>> all) {
    std::ranges::stable_sort(all, {}, [](const auto& entry) { return entry.first.finish_ns; });
    std::set<std::string> listed;
    std::vector<Advice> best;
    for (auto& [advice, kind] : all) {
      if (listed.insert(kind).second) {
        best.push_back(std::move(advice));
      }
    }
    return best;
  }

  /// A step that does not fit now may not grow.
  [[nodiscard]] bool fits(std::int64_t memory) const {
    const auto& training = result_.training;
    return !training || !training->capacity_bytes ||
           memory <= std::max(*training->capacity_bytes, training->memory_bytes);
  }

  /// Empty if the change is refused, or does not fit.
  [[nodiscard]] std::optional<Advice> try_one(const Proposal& proposal,
                                              const StopCheck& stop) const {
    RunOptions options = options_;
    options.progress = [&stop](const Progress&) { stop(); };
    options.notice = nullptr;
    Advice advice{proposal.change, "run", proposal.run_flags, proposal.run_flags};
    try {
      read_words(proposal.run_flags, options_of(options), "--advise");
      const WorkloadHandle workload = proposal.step ? transformer(*proposal.step) : workload_;
      if (proposal.step && step_) {
        advice.command = "gen transformer";
        advice.flags = words_of(*proposal.step);
        advice.changed_flags = words_of(*proposal.step, *step_);
        advice.memory_bytes = workload.shared()->training.value_or(TrainingStep()).memory().count();
      }
      if (!fits(advice.memory_bytes.value_or(0))) {
        return std::nullopt;
      }
      Warnings unused;
      advice.finish_ns = to_nanoseconds(step_time(workload, options, unused));
    } catch (const Error&) {
      return std::nullopt;
    }
    return advice;
  }

  const WorkloadHandle& workload_;
  const RunOptions& options_;
  const RunResult& result_;
  std::optional<TransformerOptions> step_;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::vector<Advice> advise(const WorkloadHandle& workload, const RunOptions& options,
                           const RunResult& result, const Cluster& cluster, Warnings& warnings) {
  Adviser adviser(workload, options, result);
  adviser.propose_for_step(cluster, warnings);
  adviser.propose_for_network(cluster);
  return adviser.try_all(warnings);
}

std::string advice_summary(const std::vector<Advice>& advice, double finish_ns) {
  if (advice.empty()) {
    return "\nNone of the changes that --advise tries would shorten the step.\n";
  }
  Table table("rrll");
  table.add({"saves", "step", "change", "flags"});
  for (const Advice& one : advice) {
    table.add({report::format_share(finish_ns - one.finish_ns, finish_ns),
               report::format_nanoseconds(one.finish_ns), one.change,
               one.command + " " + command_line(one.changed_flags)});
  }
  return "\nWhat would help, each simulated alone\n" + table.text("  ");
}

}  // namespace rankcast
