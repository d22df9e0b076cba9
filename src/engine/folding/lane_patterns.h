#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "engine/survey/numbering.h"
#include "plan/schedule.h"

namespace rankcast::engine {

/// What a lane does, apart from which counters and paths it does it on.
struct LanePattern {
  std::uint32_t colour = 0;  ///< Equal for equal patterns, in any schedule.
  // Each is listed once, in the order of first use.
  std::vector<std::uint32_t> counters;
  std::vector<std::uint32_t> paths;
};

struct SchedulePattern {
  std::shared_ptr<const plan::Schedule> schedule;
  std::vector<LanePattern> lanes;
  std::uint32_t routing = 0;  ///< Equal for schedules whose paths take the same routes on a group.
  /// Equal for schedules that differ only in their amounts, and are no more or less symmetric.
  std::uint32_t wiring = 0;
};

/// Reads each schedule once, however many groups run it.
class LanePatterns {
 public:
  /// The result lives as long as this object.
  const SchedulePattern& of(const std::shared_ptr<const plan::Schedule>& schedule);

 private:
  std::map<const plan::Schedule*, SchedulePattern> known_;
  Numbering<std::vector<std::int64_t>> colours_;
  Numbering<std::vector<std::uint32_t>> routings_;
  Numbering<std::vector<std::uint32_t>> wirings_;
};

}  // namespace rankcast::engine
