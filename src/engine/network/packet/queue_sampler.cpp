#include "engine/network/packet/queue_sampler.h"

#include <algorithm>
#include <utility>

namespace rankcast::packet {

QueueSampler::QueueSampler(const FabricState& fabric) : fabric_(fabric) {
  for (const QueueWatch& watch : fabric.record.queue_watches) {
    watches_.push_back({&watch, std::vector(fabric.ports.size(), watch.first), {}, watch.first});
    first_ = std::min(first_, watch.first);
  }
}

void QueueSampler::sample_before(PortId port, Time time) {
  for (WatchState& state : watches_) {
    if (state.next_sample[port] < time) {
      sample_before(state, port, time);
    }
  }
}

void QueueSampler::sample_before(WatchState& state, PortId port, Time time) const {
  Time& next = state.next_sample[port];
  const Time interval = state.watch->interval;
  const Bytes queued = fabric_.ports[port].queued;
  if (queued < state.watch->least && next < time) {
    next += interval * divide_rounding_up((time - next).count(), interval.count());
  }
  for (; next < time; next += interval) {
    state.samples.push_back({next + fabric_.record.skipped, port, queued});
  }
}

void QueueSampler::settle(Time time) {
  constexpr std::int64_t samples_in_delivery = 256;
  for (WatchState& state : watches_) {
    if (time < state.next_delivery) {
      continue;
    }
    if (time != Time::max()) {
      state.next_delivery = time + state.watch->interval * samples_in_delivery;
      for (PortId port = 0; port < fabric_.ports.size(); ++port) {
        sample_before(state, port, time);
      }
    }
    std::ranges::sort(state.samples, {}, [](const QueueSample& sample) {
      return std::pair(sample.time, sample.port);
    });
    const Time end = time == Time::max() ? time : time + fabric_.record.skipped;
    const auto later = std::ranges::lower_bound(state.samples, end, {}, &QueueSample::time);
    if (later != state.samples.begin()) {
      state.watch->on_samples({state.samples.begin(), later});
      state.samples.erase(state.samples.begin(), later);
    }
  }
}

}  // namespace rankcast::packet
