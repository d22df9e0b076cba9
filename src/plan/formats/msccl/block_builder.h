#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "plan/formats/msccl/document.h"

namespace rankcast::msccl {

/// Some steps of one GPU: the latest position in each of some blocks.
using Frontier = std::map<std::int32_t, std::int32_t>;

void merge_into(Frontier& frontier, const Frontier& more);

/// Appends steps to one GPU's blocks, and turns what they follow into dependencies.
class BlockBuilder {
 public:
  explicit BlockBuilder(Gpu& gpu) : gpu_(gpu) {}

  std::int32_t add_block(std::uint32_t channel);
  Block& block(std::int32_t id) { return gpu_.blocks[id]; }
  /// Scratch that nothing else uses.
  plan::Location new_scratch(std::int32_t chunks);
  /// Returns the new step.
  Frontier add(std::int32_t block, Instruction step, const Frontier& after);

 private:
  Gpu& gpu_;
  std::vector<Frontier> awaited_;  ///< By block: what it has already waited for.
};

}  // namespace rankcast::msccl
