#pragma once

#include <cstdint>
#include <vector>

#include "rankcast/transformer.h"
#include "workload/generator/setup/features.h"
#include "workload/generator/setup/model.h"
#include "workload/generator/setup/schedule.h"

namespace rankcast::generator {

/// Activations are 16-bit, and so is whatever no flag gives another type.
inline constexpr double element_bytes = 2;

/// A piece of the model that runs, and is gathered and reduced, as a whole.
struct Unit {
  enum class Kind : std::uint8_t { embedding, layer, output };

  Kind kind = Kind::layer;
  LayerSpec layer;
  Parts recomputed;
  bool is_offloaded = false;  ///< Its activations wait in the host's memory.
};

/// The ranks that hold the same parameters: `copies` runs of `shards` ranks.
struct Replicas {
  std::int64_t shards = 1;  ///< That split one copy of whatever is sharded.
  std::int64_t copies = 1;
};

/// Options that have been completed and checked. Ranks are ordered by tp, cp, dp, then pp. For the
/// experts, a stage's ranks are ordered by etp, ep, then replica.
struct Setup {
  Model model;
  TransformerOptions options;
  Features features;
  std::int64_t global_batch = 0;
  std::int64_t etp = 1;
  bool sequence_parallel = false;
  /// How many ranks of an expert-parallel group the dispatcher reaches over NVLink.
  std::int64_t ep_in_domain = 1;
  Replicas dense_replicas;
  Replicas expert_replicas;
  PipelineSchedule schedule;
  std::vector<std::vector<Unit>> chunks;  ///< By position in the pipeline.

  [[nodiscard]] std::int64_t stage_ranks() const { return options.tp * options.cp * options.dp; }
  [[nodiscard]] std::int64_t ranks() const { return stage_ranks() * options.pp; }
  /// Whether the experts have other replicas than the rest of the model.
  [[nodiscard]] bool experts_are_apart() const { return options.ep > 1 || etp != options.tp; }
  /// Whether the last chunk holds a second copy of the embedding. DualPipe puts it on the ranks
  /// that hold the first.
  [[nodiscard]] bool copies_embedding() const {
    return options.pp > 1 && schedule.kind != ScheduleKind::dual_pipe &&
           (model.style.tied || model.prediction_layers > 0);
  }
  [[nodiscard]] const std::vector<Unit>& chunk(std::int64_t position) const {
    return chunks[static_cast<std::size_t>(position)];
  }
};

/// Throws an Error if the options do not fit together. It builds no workload, and takes some
/// microseconds. The options' stack must have been applied.
Setup make_setup(const Model& model, const TransformerOptions& options);

}  // namespace rankcast::generator
