#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compat/capture/recorder.h"
#include "compat/capture/survey.h"
#include "compat/nccl/host/child.h"
#include "compat/nccl/host/switchboard.h"

namespace rankcast::recording {

struct CaptureSetting {
  std::vector<std::string> command;
  live::Environment environment;  ///< What is the same for all ranks.
  std::uint32_t ranks = 1;
  bool all_ranks = false;
  std::uint32_t most_steps = 0;
  PretendedNode node;
};

/// What the processes of one capture have in common.
struct CaptureCommons {
  const CaptureSetting& setting;
  const Survey& survey;
  const live::Signals& signals;
  std::string folder;  ///< For their output, and for the values that they pass each other.
  Warnings& warnings;
  std::string torch_version;
};

/// A value that a rank waits for, which its peer leaves in a file of this name.
struct AwaitedValue {
  live::ThreadId thread;
  Rank peer;
  std::string name;
};

/// The script, running as one rank until it has a step to give.
class RankProcess {
 public:
  RankProcess(Rank rank, CaptureCommons& commons);

  [[nodiscard]] live::Switchboard& board() { return board_; }
  [[nodiscard]] const std::optional<AwaitedValue>& awaited() const { return awaited_; }
  /// Says whose file holds the awaited value. An invalid rank means that there is none.
  void answer(Rank source);
  /// Null while it runs. Throws an Error if the script has failed.
  SharedOutcome outcome_if_ended();

 private:
  /// What else may end a step, beside the optimizers, which count from 0 by their first steps.
  static constexpr std::int64_t script_end = -2;
  static constexpr std::int64_t backward_pass = -1;

  void handle(const live::Envelope& envelope);
  std::optional<std::int64_t> take_declaration(const live::Envelope& envelope);
  bool end_step(const Config& declaration);
  void conclude();
  void warn_of_unawaited_calls(const CapturedStep& step);
  [[noreturn]] void report_failure(int status) const;
  [[nodiscard]] std::string log_path() const;

  Rank rank_;
  CaptureCommons& commons_;
  Recorder recorder_;
  std::vector<CapturedStep> steps_;
  RankOutcome draft_;
  std::int64_t source_ = script_end;  ///< What ends a step.
  bool is_steady_ = false;            ///< Whether the last step agrees with an earlier one.
  SharedOutcome outcome_;
  std::optional<AwaitedValue> awaited_;
  std::string last_failure_;  ///< Of a call of CUDA or NCCL.
  bool has_hung_up_ = false;
  live::Switchboard board_;
  live::Child child_;  ///< Last, so that it is stopped before its sockets close.
};

}  // namespace rankcast::recording
