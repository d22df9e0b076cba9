#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "compat/capture/step.h"

namespace rankcast::recording {

/// What came of running a rank until it had a step to give.
struct RankOutcome {
  CapturedStep step;
  std::vector<StepDigest> digests;  ///< Of all its steps, from the first.
  bool is_steady = true;            ///< Whether two of them agreed.
  Bytes allocated;                  ///< The peaks of its memory.
  Bytes reserved;
};

using SharedOutcome = std::shared_ptr<const RankOutcome>;

/// Decides which ranks to run, and which of them stands for each of the others.
///
/// Rank 0 and all that it reaches by sends form a line, such as one pipeline. Copies of the line
/// tile the job, and ranks in the same place of theirs form a cohort, which uneven all-to-alls may
/// split further. The first of a cohort is run, and then its last as a sample. Where two that were
/// run differ, more are run between them.
class Survey {
 public:
  Survey(std::uint32_t ranks, bool all_ranks, Warnings& warnings);

  /// The outcome is another rank's if this one was stopped early for being like it.
  void add(Rank rank, SharedOutcome outcome);
  /// The ranks to run next. Empty once all is known.
  [[nodiscard]] const std::vector<Rank>& wanted() const { return wanted_; }
  /// The outcome that this rank is expected to have, if there is one yet.
  [[nodiscard]] SharedOutcome expected_of(Rank rank) const;
  /// Of a rank that has taken these steps so far: an outcome that it can be taken to have.
  [[nodiscard]] SharedOutcome recognise(Rank rank, std::span<const StepDigest> digests) const;
  [[nodiscard]] bool are_alike(const RankOutcome& a, const RankOutcome& b) const;
  [[nodiscard]] const std::map<Rank, SharedOutcome>& outcomes() const { return outcomes_; }

 private:
  void choose_next();
  [[nodiscard]] std::vector<Rank> line() const;
  void form_cohorts(std::span<const Rank> line);
  [[nodiscard]] std::vector<Rank> samples() const;
  [[nodiscard]] std::vector<Rank> ranks_between_unlike() const;
  /// True if any of them has yet to run.
  bool want(std::vector<Rank> ranks);

  std::uint32_t ranks_;
  bool all_ranks_;
  Warnings& warnings_;
  std::map<Rank, SharedOutcome> outcomes_;
  std::vector<std::vector<Rank>> cohorts_;
  std::vector<std::uint32_t> cohort_of_;
  std::vector<Rank> wanted_;
};

}  // namespace rankcast::recording
