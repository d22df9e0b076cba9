#pragma once

#include <optional>
#include <span>

#include "compat/capture/history.h"
#include "compat/nccl/protocol/protocol.h"

namespace rankcast::recording {

struct LabelledCall {
  Node node;
  std::optional<Splits> splits;  ///< Of an all-to-all.
};

/// The one node for the NCCL calls that a call of torch.distributed made. PyTorch builds some
/// collectives from others, such as an all-gather into a list from one broadcast for each member.
LabelledCall merge_calls(std::span<const wire::Call> calls, const CallLabel& label,
                         const ProcessGroup& group);

}  // namespace rankcast::recording
