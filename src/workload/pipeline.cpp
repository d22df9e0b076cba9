#include "workload/pipeline.h"

#include <algorithm>
#include <utility>

namespace rankcast {
namespace {

constexpr std::uint32_t previous_stage_slot = 0;
constexpr std::uint32_t next_stage_slot = 1;

/// Micro-batches go through each chunk in rounds of as many as there are stages.
Pass nth_pass(const Pipeline& pipeline, std::int64_t stage, bool forward, std::int64_t n) {
  const std::int64_t round = n / pipeline.stages;
  const std::int64_t turn = round % pipeline.chunks;
  const std::int64_t chunk = forward ? turn : pipeline.chunks - 1 - turn;
  return {forward, round / pipeline.chunks * pipeline.stages + n % pipeline.stages, chunk,
          chunk * pipeline.stages + stage};
}

}  // namespace

std::vector<Pass> schedule_passes(const Pipeline& pipeline, std::int64_t stage) {
  const std::int64_t later = pipeline.stages - stage - 1;
  return schedule_passes(
      pipeline, stage,
      pipeline.chunks == 1 ? later : 2 * later + (pipeline.chunks - 1) * pipeline.stages);
}

std::vector<Pass> schedule_passes(const Pipeline& pipeline, std::int64_t stage,
                                  std::int64_t ahead) {
  const std::int64_t total = pipeline.micro_batches * pipeline.chunks;
  const std::int64_t warm_up = std::min(total, ahead);
  std::vector<Pass> passes;
  for (std::int64_t n = 0; n < total + warm_up; ++n) {
    if (n < total) {
      passes.push_back(nth_pass(pipeline, stage, true, n));
    }
    if (n >= warm_up) {
      passes.push_back(nth_pass(pipeline, stage, false, n - warm_up));
    }
  }
  return passes;
}

void add_pipeline_peers(Workload& workload, std::int64_t stages) {
  const std::int64_t ranks = std::ssize(workload.ranks);
  for (std::int64_t rank = 0; rank < ranks && stages > 1; ++rank) {
    workload.ranks[static_cast<std::size_t>(rank)].peers = {
        Rank((rank + ranks - ranks / stages) % ranks), Rank((rank + ranks / stages) % ranks)};
  }
}

bool StageLink::receives(const Pass& pass) const {
  const std::int64_t last = pipeline_.stages * pipeline_.chunks - 1;
  return pipeline_.stages > 1 && pass.position != (pass.forward ? 0 : last);
}

bool StageLink::sends(const Pass& pass) const {
  return receives({!pass.forward, pass.micro_batch, pass.chunk, pass.position});
}

Node StageLink::transfer(NodeKind kind, const Pass& pass) const {
  const bool with_next = pass.forward == (kind == NodeKind::send);
  // Both ends name the boundary by the position before it.
  const std::int64_t boundary = pass.position - (with_next ? 0 : 1);
  const std::int64_t message =
      boundary / pipeline_.stages * pipeline_.micro_batches + pass.micro_batch;
  return {.name = std::string(kind == NodeKind::send ? "send " : "receive ") +
                  (pass.forward ? "activations" : "gradients"),
          .kind = kind,
          .bytes = message_,
          .slot = with_next != pass.reversed ? next_stage_slot : previous_stage_slot,
          .tag = 2 * message + (pass.forward ? 0 : 1)};
}

void StageLink::begin(const Pass& pass) {
  Chain::Nodes awaited = std::exchange(blocking_sends_, {});
  if (receives(pass)) {
    awaited.push_back(chain_.branch(transfer(NodeKind::receive, pass)));
  }
  if (!awaited.empty()) {
    chain_.continue_after(std::move(awaited));
  }
}

void StageLink::end(const Pass& pass) {
  if (sends(pass)) {
    const std::uint32_t send = chain_.branch(transfer(NodeKind::send, pass));
    if (!overlaps_) {
      blocking_sends_ = {send};
    }
  }
}

void StageLink::finish() {
  if (!blocking_sends_.empty()) {
    chain_.continue_after(std::exchange(blocking_sends_, {}));
  }
}

}  // namespace rankcast
