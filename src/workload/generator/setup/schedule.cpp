#include "workload/generator/setup/schedule.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

namespace rankcast::generator {
namespace {

/// Collects a stage's passes, and the weight gradients that it still owes.
class PassList {
 public:
  void add(const Pass& pass, bool is_paired = false) {
    passes_.push_back({pass, pass.forward ? PassWork::forward : PassWork::backward, is_paired});
  }
  void add_deferring_weights(const Pass& pass) {
    passes_.push_back({pass, PassWork::input_gradients});
    owed_.push_back(pass);
  }
  void add_oldest_weights() {
    passes_.push_back({owed_.front(), PassWork::weight_gradients});
    owed_.pop_front();
  }
  [[nodiscard]] std::int64_t owed() const { return std::ssize(owed_); }

  std::vector<ScheduledPass> finish() && {
    while (!owed_.empty()) {
      add_oldest_weights();
    }
    return std::move(passes_);
  }

 private:
  std::vector<ScheduledPass> passes_;
  std::deque<Pass> owed_;
};

/// A pair takes both its inputs before it gives either output, so each stage must run two more
/// forward passes ahead than the next, and none pairs a micro-batch with itself.
std::vector<ScheduledPass> paired_passes(const Pipeline& pipeline, std::int64_t stage) {
  const std::int64_t ahead =
      2 * (pipeline.stages - stage - 1) + (pipeline.chunks - 1) * pipeline.stages + 1;
  const std::vector<Pass> passes = schedule_passes(pipeline, stage, ahead);
  PassList list;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    list.add(passes[i], passes[i].forward && std::cmp_greater_equal(i, ahead));
  }
  return std::move(list).finish();
}

/// ZB-H1 of Qi et al. (arXiv 2401.10241): stage s keeps s passes' weight gradients for the time in
/// which the pipeline drains.
std::vector<ScheduledPass> alternating_passes(const Pipeline& pipeline, std::int64_t stage,
                                              std::int64_t most_owed) {
  PassList list;
  for (const Pass& pass : schedule_passes(pipeline, stage)) {
    if (pass.forward || most_owed < 0) {
      list.add(pass);
      continue;
    }
    list.add_deferring_weights(pass);
    if (list.owed() > most_owed) {
      list.add_oldest_weights();
    }
  }
  return std::move(list).finish();
}

/// DualPipe of DeepSeek-V3 (arXiv 2412.19437). Half of the micro-batches enter at each end of the
/// pipeline. A stage's near chunk serves those from the nearer end, and its far chunk the others.
class DualPipeStage {
 public:
  DualPipeStage(const PipelineSchedule& schedule, std::int64_t stage)
      : positions_(schedule.positions_of(stage)),
        half_(schedule.micro_batches_of_chunk()),
        in_second_half_(stage != positions_[near]),
        pairs_(schedule.pairs_passes) {}

  std::vector<ScheduledPass> passes() && {
    const std::int64_t outer = positions_[near] + 1;
    const std::int64_t inner = (positions_[far] - positions_[near]) / 2;
    fill(outer, inner);
    for (std::int64_t i = 0; i < half_ - positions_[far]; ++i) {
      // The middle stages wait for each other at first, so they send as early as they can.
      forward_and_backward(near, far, i > 0 || inner > 0);
      forward_and_backward(far, near, true);
    }
    drain(outer, inner);
    return std::move(list_).finish();
  }

 private:
  static constexpr std::size_t near = 0;
  static constexpr std::size_t far = 1;

  Pass next(bool forward, std::size_t chunk) {
    const bool reversed = in_second_half_ == (chunk == near);
    return {forward, (reversed ? half_ : 0) + (forward ? forwards_ : backwards_)[chunk]++,
            static_cast<std::int64_t>(chunk), positions_[chunk], reversed};
  }

  void forward_and_backward(std::size_t forward, std::size_t backward, bool may_pair) {
    list_.add(next(true, forward), pairs_ && may_pair);
    list_.add(next(false, backward));
  }

  void fill(std::int64_t outer, std::int64_t inner) {
    for (std::int64_t i = 0; i < 2 * inner; ++i) {
      list_.add(next(true, near));
    }
    for (std::int64_t i = 0; i < outer; ++i) {
      list_.add(next(true, near));
      list_.add(next(true, far));
    }
    for (std::int64_t i = 0; i < inner; ++i) {
      list_.add_deferring_weights(next(false, far));
      list_.add_oldest_weights();
      list_.add(next(true, far));
    }
  }

  void drain(std::int64_t outer, std::int64_t inner) {
    for (std::int64_t i = 0; i < inner; ++i) {
      list_.add(next(false, far));
      forward_and_backward(far, near, true);
    }
    for (std::int64_t i = 0; i < 2 * outer; ++i) {
      const Pass pass = next(false, i % 2 == 0 ? far : near);
      i < outer ? list_.add(pass) : list_.add_deferring_weights(pass);
    }
    for (std::int64_t i = 0; i < inner; ++i) {
      list_.add_oldest_weights();
      list_.add_deferring_weights(next(false, near));
    }
  }

  std::vector<std::int64_t> positions_;
  std::int64_t half_;
  bool in_second_half_;
  bool pairs_;
  std::array<std::int64_t, 2> forwards_{};
  std::array<std::int64_t, 2> backwards_{};
  PassList list_;
};

}  // namespace

std::vector<std::int64_t> PipelineSchedule::positions_of(std::int64_t stage) const {
  if (kind == ScheduleKind::dual_pipe) {
    const std::int64_t mirror = pipeline.stages - 1 - stage;
    return {std::min(stage, mirror), std::max(stage, mirror)};
  }
  std::vector<std::int64_t> held;
  for (std::int64_t position = stage; position < positions(); position += pipeline.stages) {
    held.push_back(position);
  }
  return held;
}

std::vector<ScheduledPass> PipelineSchedule::passes_of(std::int64_t stage) const {
  if (kind == ScheduleKind::dual_pipe) {
    return DualPipeStage(*this, stage).passes();
  }
  if (pairs_passes) {
    return paired_passes(pipeline, stage);
  }
  return alternating_passes(pipeline, stage, kind == ScheduleKind::zero_bubble ? stage : -1);
}

}  // namespace rankcast::generator
