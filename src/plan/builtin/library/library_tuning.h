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
  bool is_mesh = false;          ///< A node's GPUs are joined by direct links.
  std::uint32_t channels = 0;    ///< If not zero, in place of those that it would take.
};

struct LibraryPick {
  LibraryAlgorithm algorithm = LibraryAlgorithm::ring;
  plan::Protocol protocol = plan::Protocol::simple;
};

/// The choice of NCCL 2.30, by its own latency and bandwidth formulas. They rank the candidates
/// and play no part in the forecast time. Empty if the filter allows nothing that can run.
std::optional<LibraryPick> pick_as_nccl(const Communicator& communicator, Collective collective,
                                        Bytes whole_buffer, const LibraryFilter& filter);

/// The thread blocks that a collective runs on.
std::uint32_t channels_for(const Communicator& communicator, LibraryPick pick, Bytes whole_buffer);

/// How sends and receives run, when each rank has one of `pair_bytes` for each of `peers`.
struct StreamSetup {
  plan::Protocol protocol = plan::Protocol::simple;
  plan::Messaging messaging;
  std::uint32_t channels = 1;  ///< For each peer.
  std::uint32_t blocks = 1;    ///< In all.
};

StreamSetup streams_for(const Communicator& communicator, std::uint32_t peers, Bytes pair_bytes);

}  // namespace rankcast::collectives
