#include <algorithm>
#include <unordered_map>

#include "workload/formats/kineto/profile.h"

namespace rankcast::kineto {

/// With programmatic dependent launch, a kernel starts during its predecessor and waits for it, so
/// it is cut to the time after that. One that also ends first ran beside it, as the branches of a
/// CUDA graph do.
void separate_overlaps(Profile& profile) {
  constexpr Time rounding_of_old_profiles = microseconds(2);
  constexpr std::int64_t most_side_streams = streams_per_device / side_stream_step - 1;
  std::unordered_map<std::int64_t, Time> end_of_stream;
  for (GpuOperation& operation : profile.operations) {
    Interval& time = operation.time;
    const auto free_from = [&]() -> Time& {
      return end_of_stream.try_emplace(operation.stream, time.start).first->second;
    };
    for (std::int64_t side = 0; side < most_side_streams && time.end <= free_from() &&
                                time.length() > rounding_of_old_profiles;
         ++side) {
      operation.stream += side_stream_step;
      profile.has_side_streams = true;
    }
    time.start = std::max(time.start, free_from());
    free_from() = time.end = std::max(time.end, time.start);
  }
}

}  // namespace rankcast::kineto
