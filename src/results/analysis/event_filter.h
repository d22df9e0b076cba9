#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "results/analysis/slice.h"

namespace rankcast {

struct EventKinds {
  bool compute = true;
  bool collective = true;
  bool p2p = true;
  bool memory = true;
  bool plan_step = false;
  bool link = false;

  [[nodiscard]] bool has(SliceKind kind) const;
};

/// What goes into a log, timeline or report.
struct EventFilter {
  EventKinds kinds;
  std::vector<bool> ranks;  ///< By rank; empty for all.
  Time from;
  Time until = Time::max();

  [[nodiscard]] bool has(Rank rank) const { return ranks.empty() || ranks[rank.index()]; }
  [[nodiscard]] bool overlaps(Time start, Time end) const {
    return start < until && (end > from || start == from);
  }
};

/// Reads the values of --events ("compute,link"), --event-ranks ("0-3,8") and --event-window
/// ("1ms:5ms"). An empty text leaves the default.
EventFilter parse_event_filter(std::string_view events, std::string_view ranks,
                               std::string_view window, std::size_t rank_count);

}  // namespace rankcast
