#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "api/synth/synthesis_setting.h"
#include "plan/formats/msccl/loader_limits.h"
#include "plan/synthesis/problem.h"
#include "rankcast/bench.h"
#include "rankcast/synthesis.h"

namespace rankcast {

/// Times plans on the engine, and keeps the fastest of those that fit the GPU and the target.
class Contest {
 public:
  Contest(const SynthesisSetting& setting, const synthesis::Problem& problem,
          std::optional<msccl::Target> target);

  /// As in Problem.
  [[nodiscard]] std::uint32_t most_blocks() const;

  /// Gives a synthesized plan its protocol and blocks, and returns its time.
  Time enter(plan::Plan&& plan);
  Time enter_as_it_is(plan::Plan&& plan);
  /// Tries the winner under the other protocols, and on fewer blocks.
  void refine_winner();
  /// They are listed, but do not compete until their plans are entered.
  void time_built_ins();

  [[nodiscard]] const PlanHandle& winner() const { return winner_.value(); }
  [[nodiscard]] const BenchRow& winning_row() const { return winning_row_; }
  [[nodiscard]] bool winner_fits() const { return winner_fits_; }
  /// Of the winner and the built-in algorithms.
  [[nodiscard]] const BenchRow& fastest_row() const;
  // The fastest first.
  [[nodiscard]] const std::vector<BenchRow>& built_in_rows() const { return built_in_rows_; }
  [[nodiscard]] std::vector<SynthesisTrial> trials() const;

 private:
  /// Those worth trying for the plan's chunks, the one for the largest first.
  [[nodiscard]] std::vector<plan::Protocol> protocols_for(const plan::Plan& plan) const;
  [[nodiscard]] bool fits(const plan::Plan& plan) const;
  Time run(plan::Plan&& plan, double us_to_beat);
  void note(const SynthesisTrial& trial);

  const synthesis::Problem& problem_;
  std::optional<msccl::Target> target_;
  BenchOptions options_;
  std::optional<PlanHandle> winner_;
  BenchRow winning_row_;
  std::shared_ptr<const plan::Plan> explored_;  ///< Its other protocols have been tried.
  bool winner_fits_ = false;
  std::vector<BenchRow> built_in_rows_;
  std::vector<SynthesisTrial> trials_;
};

}  // namespace rankcast
