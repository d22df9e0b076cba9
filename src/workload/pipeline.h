#pragma once

#include <cstdint>
#include <vector>

#include "workload/chain.h"
#include "workload/workload.h"

namespace rankcast {

/// Megatron-LM's one-forward-one-backward schedule. Stages are equal runs of consecutive ranks.
struct Pipeline {
  std::int64_t stages = 1;
  /// Pieces of the model on each stage. Above 1, `stages` must divide `micro_batches`.
  std::int64_t chunks = 1;
  std::int64_t micro_batches = 1;
};

/// One micro-batch through one chunk of a stage.
struct Pass {
  bool forward = true;
  std::int64_t micro_batch = 0;
  std::int64_t chunk = 0;
  /// The chunk's place in the whole model: chunk x stages + stage.
  std::int64_t position = 0;
  bool reversed =
      false;  ///< The micro-batch entered at the last stage, so positions count from it.
};

/// A stage's passes in the order in which it runs them.
std::vector<Pass> schedule_passes(const Pipeline& pipeline, std::int64_t stage);
/// The same, with this many forward passes before the first that a backward pass follows.
std::vector<Pass> schedule_passes(const Pipeline& pipeline, std::int64_t stage, std::int64_t ahead);

/// Gives each rank the peers that StageLink uses: the same rank of the previous and next stages.
void add_pipeline_peers(Workload& workload, std::int64_t stages);

/// Adds a stage's sends and receives around its passes. Without chunks, a send and the next receive
/// run together and hold up the stage; with chunks, or if asked, sends overlap the next pass.
class StageLink {
 public:
  StageLink(const Pipeline& pipeline, Bytes message, Chain& chain, bool overlaps = false)
      : pipeline_(pipeline),
        message_(message),
        chain_(chain),
        overlaps_(overlaps || pipeline.chunks > 1) {}

  [[nodiscard]] bool receives(const Pass& pass) const;
  [[nodiscard]] bool sends(const Pass& pass) const;

  void begin(const Pass& pass);
  void end(const Pass& pass);
  /// After the last pass.
  void finish();

 private:
  [[nodiscard]] Node transfer(NodeKind kind, const Pass& pass) const;

  Pipeline pipeline_;
  Bytes message_;
  Chain& chain_;
  bool overlaps_;
  Chain::Nodes blocking_sends_;
};

}  // namespace rankcast
