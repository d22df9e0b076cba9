#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rankcast/breakdown.h"
#include "rankcast/packets.h"

namespace rankcast {

/// The chain of nodes that decides the step time, split by kind. The parts add up to that time.
struct CriticalPath {
  double compute_ns = 0;
  double cpu_ns = 0;
  double collective_ns = 0;
  double p2p_ns = 0;
  double memory_ns = 0;
  double idle_ns = 0;  ///< Before a rank's first node, or between its jobs.
};

/// The collectives of one type, on one communicator or on all communicators of one role and
/// size.
struct CollectiveTotal {
  std::string collective;
  std::string communicator;  ///< Empty in a total over communicators.
  std::uint32_t communicators = 1;
  std::uint32_t members = 0;
  std::vector<std::string> algorithms;
  std::uint64_t count = 0;
  double bytes = 0;       ///< Whole buffers, as in nccl-tests' size column.
  double time_ns = 0;     ///< From the start of each to the finish of its last member.
  double waiting_ns = 0;  ///< From reaching each to its start, for the mean member.
  double busbw_gb_s = 0;
  /// On the critical path. Empty if the path was too long to keep.
  std::optional<double> critical_ns;
  /// "TP", "CP", "EP", "DP", "PP", or the name of a trace's groups. Empty if they have only
  /// numbers.
  std::string role;
};

/// The sends of a trace.
struct MessageTotal {
  std::uint64_t count = 0;
  double bytes = 0;
  double time_ns = 0;
};

struct LinkTotal {
  std::string link;  ///< "from -> to"
  double bandwidth_gb_s = 0;
  double bytes = 0;
  double utilisation = 0;  ///< The bytes over what the link could carry in the step time.
};

/// A rank that reached collectives after all other members.
struct Straggler {
  std::uint32_t rank = 0;
  std::uint64_t collectives = 0;
  double delay_ns = 0;  ///< What the mean other member waited. Ranks that tie share it.
};

/// Where the time of a run goes.
struct Analysis {
  CriticalPath critical_path;
  /// The step time if collectives and messages took no time. Empty if it was not worked out.
  std::optional<double> free_network_ns;
  std::vector<CollectiveTotal> collective_types;  ///< By role, type and size, the costliest first.
  std::vector<CollectiveTotal> collectives;       ///< By type and communicator, likewise.
  MessageTotal messages;
  std::uint64_t used_links = 0;
  std::vector<LinkTotal> busiest_links;  ///< At most 256.
  std::vector<Straggler> stragglers;     ///< At most 16, the worst first.
  std::optional<PacketTotals> packets;   ///< Under the packet model.
  std::vector<StepPart> breakdown;
};

}  // namespace rankcast
