#pragma once

#include <string>
#include <vector>

#include "plan/formats/msccl/document.h"
#include "plan/lang/memory.h"

namespace rankcast::lang {

struct Compiled {
  Memory memory;
  msccl::Document document;
  plan::Plan plan;  ///< The document as the runtime reads it, ready to be timed.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
};

/// See CompiledProgram.
Compiled compile(const PlanProgram& program);
TracedChunks trace(const Compiled& compiled, std::int32_t instance,
                   const std::vector<ChunkAddress>& chunks);

}  // namespace rankcast::lang
