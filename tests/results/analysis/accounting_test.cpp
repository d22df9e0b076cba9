#include "results/analysis/accounting.h"

#include <gtest/gtest.h>

#include <vector>

#include "results/analysis/fan_out.h"
#include "support/print.h"

namespace rankcast {
namespace {

NodeEvent at(std::int64_t time, NodeKind kind, NodePhase phase, bool on_cpu = false) {
  return {.time = Time(time), .rank = Rank(1), .phase = phase, .kind = kind, .on_cpu = on_cpu};
}

TEST(Accounting, SplitsARanksTimeByItsRealIntervals) {
  using enum NodeKind;
  using enum NodePhase;
  const std::vector<NodeEvent> events = {
      at(0, compute, started, true), at(10, compute, finished, true), at(10, compute, started),
      at(15, compute, started),      at(20, collective, reached),     at(25, collective, started),
      at(30, compute, finished),     at(40, compute, finished),       at(45, receive, reached),
      at(50, collective, finished),  at(57, receive, started),        at(60, receive, finished),
      at(60, memory_load, reached),  at(61, memory_load, started),    at(64, memory_load, finished),
      at(64, send, started),         at(66, send, finished)};
  Accounting accounting(2);
  FanOut all;
  all.add(accounting);
  all.on_nodes(events);

  const RankAccount account = accounting.of(Rank(1));
  EXPECT_EQ(account.finish, Time(66));
  EXPECT_EQ(account.compute, Time(30));
  EXPECT_EQ(account.exposed_comm, Time(22));
  EXPECT_EQ(account.other, Time(14));
  EXPECT_EQ(account.waiting, Time(7));
  EXPECT_EQ(account.hidden_comm, Time(15));
  EXPECT_EQ(accounting.of(Rank(0)), RankAccount());
  EXPECT_EQ(accounting.finish(), Time(66));
}

}  // namespace
}  // namespace rankcast
