#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/config.h"
#include "workload/workload.h"

// What the Python agent tells of the script, since the stand-ins see only streams and pointers.

namespace rankcast::recording {

/// An operator on tensors of certain shapes.
struct OperatorCost {
  std::string name;
  std::vector<Kernel> kernels;
  std::string doubt;  ///< For the user, if the cost rests on a guess.
};

/// A process group. Several may have the same members, and `ordinal` counts those.
struct ProcessGroup {
  std::string name;
  std::vector<Rank> members;
  std::uint32_t ordinal = 0;

  [[nodiscard]] std::uint32_t position_of(Rank rank) const;
};

/// A call of torch.distributed, which may become several calls of NCCL.
struct CallLabel {
  std::uint32_t group = 0;
  std::optional<Collective> collective;  ///< Empty for a send or a receive.
  std::uint32_t position = 0;            ///< Of the root or the peer.
  std::string place;                     ///< The script's line.
};

OperatorCost read_operator(const Config& declaration);
ProcessGroup read_process_group(const Config& declaration, std::uint32_t ranks);
CallLabel read_label(const Config& declaration);

}  // namespace rankcast::recording
