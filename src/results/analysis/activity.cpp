#include "results/analysis/activity.h"

#include <array>

#include "results/analysis/state_sums.h"

namespace rankcast {
namespace {

class OpenActivities {
 public:
  static std::uint32_t join(std::uint32_t a, std::uint32_t b) { return a | b; }

  std::uint32_t change(std::uint32_t activities, std::int32_t count) {
    std::uint32_t open = 0;
    for (std::size_t kind = 0; kind < activity_kinds; ++kind) {
      counts_[kind] += (activities >> kind & 1) != 0 ? count : 0;
      open |= counts_[kind] > 0 ? 1U << kind : 0;
    }
    return open;
  }

 private:
  std::array<std::int32_t, activity_kinds> counts_{};
};

}  // namespace

std::vector<Time> time_by_activities(const CellTimes& times) {
  const auto states_of = [&rows = times.program.rows](std::uint32_t row) {
    const auto [reached, started] = activities_of(rows[row].kind, rows[row].on_cpu);
    return NodeStates{reached, started};
  };
  return StateSums(times, activity_sets, OpenActivities(), states_of).sum();
}

}  // namespace rankcast
