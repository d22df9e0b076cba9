#include "engine/fast/ahead/start_lags.h"

#include <algorithm>

namespace rankcast::engine {

std::vector<Time> find_start_lags(Context& context, TimingCache& timing) {
  const std::size_t members = timing.facts->schedule->members;
  RunAhead ahead;
  const auto run_with_late_member = [&](std::size_t late_member, Time late) {
    ahead.reset(context, timing);
    for (std::uint32_t member = 0; member < members; ++member) {
      ahead.start_member(member, member == late_member ? late : Time());
    }
    return ahead.run() && ahead.has_ended();
  };
  if (!run_with_late_member(0, Time())) {
    return {};
  }
  // No member ends this late unless it waits for the late one.
  const Time late = std::ranges::max(ahead.ended, {}, &MemberEnd::time).time + Time(1);
  if (late > time_limit / 4) {
    return {};
  }
  std::vector<Time> lags(members * members);
  for (std::size_t starter = 0; starter < members; ++starter) {
    run_with_late_member(starter, late);
    for (const MemberEnd& end : ahead.ended) {
      if (end.time < late) {
        return {};
      }
      lags[starter * members + end.member] = end.time - late;
    }
  }
  return lags;
}

}  // namespace rankcast::engine
