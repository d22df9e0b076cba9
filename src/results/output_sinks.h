#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "rankcast/run.h"
#include "results/analysis/accounting.h"
#include "results/analysis/fan_out.h"
#include "results/analysis/run_view.h"

namespace rankcast {

/// Watches a run for its analysis, and for the log, timeline and report that the options ask for.
class OutputSinks {
 public:
  /// Opens the files, so that a bad path is refused before the run. The view must outlive it, and
  /// holds the rank programs that are known so far. The reference engine has no
  /// `plan_steps_and_rates`. A run under the packet model has a record.
  OutputSinks(const RunView& run, const OutputOptions& options, bool plan_steps_and_rates,
              Warnings& warnings, PacketRecord* packets = nullptr);
  ~OutputSinks();

  void add_observers(FanOut& observers);

  /// Once the run has ended.
  [[nodiscard]] Analysis analyse();
  /// The result holds what analyse() gave. Returns the report's HTML, if OutputOptions::keep_report
  /// is set.
  std::string write(const RunResult& result, const Accounting& accounting);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
