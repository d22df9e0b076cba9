#pragma once

#include <vector>

#include "plan/formats/msccl/document.h"
#include "plan/proof/control_flow.h"

namespace rankcast::msccl {

struct Style {
  /// Sends and receives get separate blocks, and a receive does not wait for the sends just before
  /// it, so that full connections cannot block each other. Otherwise steps are fused where they can
  /// be.
  bool decoupled = false;
  /// Larger steps are cut into several.
  std::int32_t most_chunks = 0x7fff'ffff;
};

/// Rewrites lanes, which may talk to any peers, as thread blocks with one peer each way.
/// Dependencies keep the order of the lane. Refuses a step that MSCCL has no counterpart for.
std::vector<Gpu> translate(const plan::ControlFlow& control, Style style);

}  // namespace rankcast::msccl
