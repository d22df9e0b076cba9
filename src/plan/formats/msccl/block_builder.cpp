#include "plan/formats/msccl/block_builder.h"

#include <algorithm>
#include <utility>

#include "base/channel.h"

namespace rankcast::msccl {

void merge_into(Frontier& frontier, const Frontier& more) {
  for (const auto& [block, position] : more) {
    std::int32_t& latest = frontier.try_emplace(block, position).first->second;
    latest = std::max(latest, position);
  }
}

std::int32_t BlockBuilder::add_block(std::uint32_t channel) {
  const auto id = static_cast<std::int32_t>(gpu_.blocks.size());
  gpu_.blocks.push_back({.id = id,
                         .channel = static_cast<std::int32_t>(plain_channel(channel)),
                         .route = pinned_route(channel)});
  awaited_.emplace_back();
  return id;
}

plan::Location BlockBuilder::new_scratch(std::int32_t chunks) {
  return {plan::Buffer::scratch, std::exchange(gpu_.scratch_chunks, gpu_.scratch_chunks + chunks)};
}

Frontier BlockBuilder::add(std::int32_t block, Instruction step, const Frontier& after) {
  std::vector<Instruction>& steps = gpu_.blocks[block].steps;
  for (const auto& [other, position] : after) {
    std::int32_t& known = awaited_[block].try_emplace(other, -1).first->second;
    if (other == block || position <= known) {
      continue;
    }
    known = position;
    gpu_.blocks[other].steps[position].publishes = true;
    // A step holds one dependency. The others go on nops before it.
    if (step.awaited_block >= 0) {
      steps.push_back({.awaited_block = step.awaited_block, .awaited_step = step.awaited_step});
    }
    step.awaited_block = other;
    step.awaited_step = position;
  }
  steps.push_back(step);
  return {{block, steps.size() - 1}};
}

}  // namespace rankcast::msccl
