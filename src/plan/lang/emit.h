#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "plan/formats/msccl/document.h"
#include "plan/lang/order.h"

namespace rankcast::lang {

/// Of an instruction's receive and of its send. They are equal unless it is fused.
using SourceLines = std::array<std::uint32_t, 2>;

struct Code {
  std::vector<msccl::Gpu> gpus;  ///< Without the sizes of input and output.
  std::vector<std::vector<std::vector<SourceLines>>> lines;  ///< By rank, block and step.
};

/// Writes the actions into their blocks, once for each instance, with the waits between blocks.
Code emit_code(const PlanProgram& program, const Memory& memory,
               const std::vector<Transfer>& transfers, const Seating& seating,
               const std::vector<Action>& actions);

}  // namespace rankcast::lang
