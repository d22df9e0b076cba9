#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "plan/connection_key.h"
#include "plan/plan.h"

namespace rankcast::plan {

struct MemberWork {
  std::uint32_t lanes = 0;  ///< Those with steps.
  std::uint64_t steps = 0;
  Bytes sent;
  Bytes received;
};

struct Traffic {
  std::uint64_t transfers = 0;
  Bytes bytes;
};

/// The longest chains of things that must happen one after another.
struct Depth {
  std::uint32_t steps = 0;
  std::uint32_t hops = 0;  ///< Messages, signals, packets and loads between members.
};

/// Bytes are payload, without a protocol's flags, and tiles are not counted.
struct Statistics {
  Bytes chunk;
  std::vector<MemberWork> members;
  /// A transfer through a switch counts once for each other member of its set.
  std::map<ConnectionKey, Traffic> traffic;
  std::optional<Depth> depth;  ///< Absent if the plan cannot run to its end.
};

Statistics measure(const Plan& plan, Bytes whole_buffer);

}  // namespace rankcast::plan
