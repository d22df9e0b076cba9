#pragma once

#include <span>

#include "base/ids.h"
#include "base/units.h"
#include "plan/schedule.h"

namespace rankcast::astra {

inline constexpr Bytes handshake_bytes = kibibytes(8);

/// Posting a receive sends handshake_bytes to the sender, and the payload waits for them.
/// Receives that follow one another in a lane are posted together. A payload may leave after its
/// sender has finished, which a Schedule can say and a Plan cannot.
plan::Schedule with_handshakes(const plan::Schedule& schedule);

/// For a schedule on all ranks whose members are numbered by rank: numbers them as `members` does.
plan::Schedule renumbered(plan::Schedule schedule, std::span<const Rank> members);

}  // namespace rankcast::astra
