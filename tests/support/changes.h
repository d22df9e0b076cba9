#pragma once

#include <algorithm>
#include <memory>

#include "base/random.h"
#include "cluster/changes.h"
#include "cluster/finish.h"

namespace rankcast::test {

/// Makes a few links slow down, speed up, fail and return, and a few GPUs change their speed, at
/// round times up to about `horizon`. Sometimes all links that are equally fast change alike.
inline void add_random_changes(Random& random, Time horizon, double chance_of_failure,
                               Cluster& cluster) {
  Changes changes;
  const auto pause = [&] {
    return nanoseconds(100 * random.between(0, horizon.count() / 200'000));
  };
  const Time delay = random.chance(0.5) ? Time() : pause() / 2;
  for (std::int64_t count = random.between(1, 3); count > 0; --count) {
    const Link chosen = cluster.links[random.below(cluster.links.size())];
    const bool is_widespread = random.chance(0.25);
    LinkHistory history;
    Time time;
    for (std::int64_t steps = random.between(1, 4); steps > 0; --steps) {
      time += pause() / (random.chance(0.3) ? 8 : 1);
      const bool fails = random.chance(chance_of_failure) && (steps > 1 || random.chance(0.3));
      append_step(history, chosen.bandwidth,
                  {time, fails ? Rate() : chosen.bandwidth * random.between(1, 6) / 4});
    }
    const std::uint32_t number = changes.add(with_withdrawals(history, chosen.bandwidth, delay));
    for (Link& link : cluster.links) {
      const bool is_named = (link.from == chosen.from && link.to == chosen.to) ||
                            (link.from == chosen.to && link.to == chosen.from);
      if (link.bandwidth == chosen.bandwidth && (is_named || is_widespread)) {
        link.history = number;
      }
    }
  }
  for (std::int64_t count = random.between(0, 2); count > 0; --count) {
    const Time time = pause();
    changes.speeds[GpuId(random.below(cluster.gpus.size()))] =
        std::make_shared<const SpeedHistory>(SpeedHistory{{time, 0.3}, {time + pause(), 1.25}});
  }
  cluster.changes = std::make_shared<const Changes>(std::move(changes));
  std::ranges::for_each(cluster.links, [](Link& link) { link.never_full = false; });
  mark_never_full(cluster);
}

}  // namespace rankcast::test
