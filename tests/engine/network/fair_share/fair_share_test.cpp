#include "engine/network/fair_share/fair_share.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/random.h"
#include "support/print.h"

namespace rankcast {
namespace {

using Links = std::vector<LinkId>;

TEST(FairShare, GivesWhatAHeldFlowLeavesToTheOthers) {
  const std::vector<Rate> capacities{Rate(100), Rate(10)};
  FairShare shares(capacities, true);
  shares.add(0, Links{LinkId(0), LinkId(1)});
  shares.add(1, Links{LinkId(0)});
  shares.add(2, Links{LinkId(0)});
  EXPECT_EQ(shares.solve().size(), 3);
  EXPECT_EQ(shares.rate(0), Rate(10));
  EXPECT_EQ(shares.rate(1), Rate(45));  // (100 - 10) / 2
}

TEST(FairShare, LowersARateWhenAnotherFlowLeaves) {
  const std::vector<Rate> capacities{Rate(60), Rate(100)};
  FairShare shares(capacities, true);
  shares.add(0, Links{LinkId(0)});
  shares.add(1, Links{LinkId(0), LinkId(1)});
  shares.add(2, Links{LinkId(1)});
  shares.solve();
  EXPECT_EQ(shares.rate(2), Rate(70));  // Flow 1 is held to 30.
  shares.remove(0);
  shares.solve();
  EXPECT_EQ(shares.rate(2), Rate(50));
}

TEST(FairShare, FreezesTiedLinksTogether) {
  // Both shares round down to 3. Freezing link 0 first would leave (11 - 3) / 2 = 4 on link 1.
  const std::vector<Rate> capacities{Rate(6), Rate(11)};
  FairShare shares(capacities, false);
  shares.add(0, Links{LinkId(0)});
  shares.add(1, Links{LinkId(0), LinkId(1)});
  shares.add(2, Links{LinkId(1)});
  shares.add(3, Links{LinkId(1)});
  shares.solve();
  EXPECT_EQ(shares.rate(3), Rate(3));
}

Links random_route(Random& random, std::size_t links) {
  Links route;
  for (std::int64_t hops = random.between(1, 3); hops > 0; --hops) {
    if (const LinkId link(random.below(links)); std::ranges::count(route, link) == 0) {
      route.push_back(link);
    }
  }
  return route;
}

/// Solves from nothing, with the links numbered backwards.
std::map<std::uint32_t, Rate> fresh_rates(std::vector<Rate> capacities,
                                          const std::map<std::uint32_t, Links>& routes) {
  std::ranges::reverse(capacities);
  FairShare fresh(capacities, false);
  for (auto [flow, route] : routes) {
    for (LinkId& link : route) {
      link = LinkId(capacities.size() - 1 - link.index());
    }
    fresh.add(flow, route);
  }
  std::map<std::uint32_t, Rate> rates;
  for (const std::uint32_t flow : fresh.solve()) {
    rates[flow] = fresh.rate(flow);
  }
  return rates;
}

TEST(FairShare, EqualsAFreshSolveAfterEveryEdit) {
  std::uint64_t propagated = 0;
  std::uint64_t whole = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Random random(seed);
    std::vector<Rate> capacities(random.between(2, 30));
    for (Rate& capacity : capacities) {
      capacity = Rate(seed % 2 == 0 ? 60 * random.between(1, 2) : random.between(50, 200));
    }
    FairShare shares(capacities, true);
    std::map<std::uint32_t, Links> routes;
    std::map<std::uint32_t, Rate> reported;
    for (int round = 0; round < 100; ++round) {
      for (std::int64_t edits = random.between(1, 3); edits > 0; --edits) {
        const auto flow = static_cast<std::uint32_t>(random.below(48));
        if (routes.erase(flow) > 0) {
          shares.remove(flow);
          reported.erase(flow);
        } else {
          shares.add(flow, routes[flow] = random_route(random, capacities.size()));
        }
      }
      for (const std::uint32_t flow : shares.solve()) {
        reported[flow] = shares.rate(flow);
      }
      ASSERT_EQ(reported, fresh_rates(capacities, routes)) << "seed " << seed;
      std::vector<Rate> unused = capacities;
      for (const auto& [flow, route] : routes) {
        for (const LinkId link : route) {
          ASSERT_GE(unused[link.index()] -= reported[flow], Rate());
        }
      }
    }
    propagated += shares.propagated_solves();
    whole += shares.component_solves();
  }
  EXPECT_GT(propagated, 1000);
  EXPECT_GT(whole, 100);
}

}  // namespace
}  // namespace rankcast
