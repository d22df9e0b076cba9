#pragma once

#include <cstdint>
#include <optional>

#include "cluster/library_model.h"
#include "plan/builtin/library/library_filter.h"

namespace rankcast::collectives {

/// What NCCL knows of a communicator when it chooses.
struct Communicator {
  LibraryTuning tuning = LibraryTuning::hopper;
  std::uint32_t ranks = 2;
  std::uint32_t nodes = 1;
  std::uint32_t nics = 1;        ///< That it uses in each node.
  double nic_gb_s = 0;           ///< Of each.
  bool reducing_switch = false;  ///< In each node.
};

struct LibraryPick {
  LibraryAlgorithm algorithm = LibraryAlgorithm::ring;
  plan::Protocol protocol = plan::Protocol::simple;
};

/// The choice of NCCL 2.30, by its own latency and bandwidth formulas. They rank the candidates
/// and play no part in the forecast time. Empty if the filter allows nothing that can run.
std::optional<LibraryPick> pick_as_nccl(const Communicator& communicator, Collective collective,
                                        Bytes whole_buffer, const LibraryFilter& filter);

}  // namespace rankcast::collectives
