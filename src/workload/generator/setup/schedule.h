#pragma once

#include <cstdint>
#include <vector>

#include "workload/pipeline.h"

namespace rankcast::generator {

enum class ScheduleKind : std::uint8_t { one_forward_one_backward, zero_bubble, dual_pipe };

enum class PassWork : std::uint8_t {
  forward,
  backward,
  input_gradients,   ///< The part of a backward pass that the next stage waits for,
  weight_gradients,  ///< and the part that can be put off.
};

struct ScheduledPass {
  Pass pass;
  PassWork work = PassWork::forward;
  /// It runs together with the next entry, and each computes while the other exchanges tokens.
  bool is_paired = false;

  [[nodiscard]] bool finishes_gradients() const {
    return work == PassWork::backward || work == PassWork::weight_gradients;
  }
};

/// The order in which each stage of a pipeline runs its passes.
struct PipelineSchedule {
  ScheduleKind kind = ScheduleKind::one_forward_one_backward;
  /// DualPipe has one chunk here, since each of its two directions crosses the stages once.
  Pipeline pipeline;
  bool pairs_passes = false;

  [[nodiscard]] std::int64_t positions() const { return pipeline.stages * pipeline.chunks; }
  /// The places in the model of the chunks that a stage holds, by Pass::chunk.
  [[nodiscard]] std::vector<std::int64_t> positions_of(std::int64_t stage) const;
  [[nodiscard]] std::int64_t micro_batches_of_chunk() const {
    return pipeline.micro_batches / (kind == ScheduleKind::dual_pipe ? 2 : 1);
  }
  [[nodiscard]] std::vector<ScheduledPass> passes_of(std::int64_t stage) const;
};

}  // namespace rankcast::generator
