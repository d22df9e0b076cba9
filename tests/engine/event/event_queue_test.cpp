#include "engine/event/event_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/random.h"
#include "engine/event/clock.h"
#include "support/errors.h"
#include "support/print.h"

namespace rankcast {
namespace {

using OrderedEvents = std::multimap<Time, std::uint32_t>;

void expect_same_batch(EventQueue& queue, OrderedEvents& expected) {
  const Time time = expected.begin()->first;
  std::vector<std::uint32_t> wanted;
  for (; expected.contains(time); expected.erase(expected.begin())) {
    wanted.push_back(expected.begin()->second);
  }
  std::vector<Event> batch;
  queue.pop_batch(batch);
  std::vector<std::uint32_t> popped;
  for (const Event& event : batch) {
    ASSERT_EQ(event.time, time);
    popped.push_back(event.subject);
  }
  std::sort(popped.begin(), popped.end());
  ASSERT_EQ(popped, wanted);
}

TEST(EventQueue, AgreesWithAnOrderedMap) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    EventQueue queue;
    OrderedEvents expected;
    Time now;
    for (std::uint32_t step = 0; step < 2000; ++step) {
      if (expected.empty() || random.chance(0.7)) {
        const Time time =
            now + Time(random.between(0, std::int64_t{1} << random.below(seed % 50 + 1)));
        queue.push(Event{time, step});
        expected.emplace(time, step);
      } else if (random.chance(0.01)) {
        queue.remove_if([](const Event& event) { return event.subject % 3 == 0; });
        std::erase_if(expected, [](const auto& entry) { return entry.second % 3 == 0; });
      } else {
        now = expected.begin()->first;
        expect_same_batch(queue, expected);
      }
      ASSERT_EQ(queue.size(), expected.size());
      // Looking at the next time must not keep an earlier event from being pushed.
      ASSERT_TRUE(expected.empty() || queue.next_time() == expected.begin()->first);
    }
  }
}

TEST(Clock, RefusesATimePastTheLimit) {
  Clock clock;
  const std::string error =
      test::error_of([&] { clock.schedule(time_limit, EventKind::node_end, 0); });
  EXPECT_NE(error.find("26 days"), std::string::npos);
}

}  // namespace
}  // namespace rankcast
