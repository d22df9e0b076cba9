#include "engine/network/fair_share/fair_share.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "base/random.h"
#include "support/print.h"
#include "support/seeds.h"

namespace rankcast {
namespace {

using Links = std::vector<LinkId>;

FairShare shares_of(const std::vector<Rate>& capacities, bool propagate) {
  return {capacities.size(), [=](LinkId link) { return capacities[link.index()]; }, propagate};
}

void add_flow(FairShare& shares, const Links& links, Rate limit = Rate::max()) {
  shares.set_transfers(shares.add(links), 1, limit);
}

TEST(FairShare, GivesWhatAHeldFlowLeavesToTheOthers) {
  const std::vector<Rate> capacities{Rate(100), Rate(10)};
  FairShare shares = shares_of(capacities, true);
  add_flow(shares, Links{LinkId(0), LinkId(1)});
  add_flow(shares, Links{LinkId(0)});
  add_flow(shares, Links{LinkId(0)});
  EXPECT_EQ(shares.solve().size(), 3);
  EXPECT_EQ(shares.rate(0), Rate(10));
  EXPECT_EQ(shares.rate(1), Rate(45));  // (100 - 10) / 2
}

TEST(FairShare, LowersARateWhenAnotherFlowLeaves) {
  const std::vector<Rate> capacities{Rate(60), Rate(100)};
  FairShare shares = shares_of(capacities, true);
  add_flow(shares, Links{LinkId(0)});
  add_flow(shares, Links{LinkId(0), LinkId(1)});
  add_flow(shares, Links{LinkId(1)});
  shares.solve();
  EXPECT_EQ(shares.rate(2), Rate(70));  // Flow 1 is held to 30.
  shares.set_transfers(0, 0);
  shares.solve();
  EXPECT_EQ(shares.rate(2), Rate(50));
}

TEST(FairShare, FreezesTiedLinksTogether) {
  // Both shares round down to 3. Freezing link 0 first would leave (11 - 3) / 2 = 4 on link 1.
  const std::vector<Rate> capacities{Rate(6), Rate(11)};
  FairShare shares = shares_of(capacities, false);
  add_flow(shares, Links{LinkId(0)});
  add_flow(shares, Links{LinkId(0), LinkId(1)});
  add_flow(shares, Links{LinkId(1)});
  add_flow(shares, Links{LinkId(1)});
  shares.solve();
  EXPECT_EQ(shares.rate(3), Rate(3));
}

TEST(FairShare, GivesWhatALimitLeavesToTheOthersEvenInATie) {
  FairShare shares = shares_of({Rate(21)}, true);
  add_flow(shares, Links{LinkId(0)}, Rate(10));  // The link's share is 10 too.
  add_flow(shares, Links{LinkId(0)});
  shares.solve();
  EXPECT_EQ(shares.rate(0), Rate(10));
  EXPECT_EQ(shares.rate(1), Rate(11));
}

TEST(FairShare, CountsWeightsAndTransfers) {
  FairShare shares = shares_of({Rate(140)}, true);
  shares.set_transfers(shares.add(Links{LinkId(0)}, std::vector<std::uint32_t>{3}), 2);
  add_flow(shares, Links{LinkId(0)});
  shares.solve();
  EXPECT_EQ(shares.rate(1), Rate(20));  // 140 / (3 x 2 + 1)
}

struct TestFlow {
  Links links;
  std::vector<std::uint32_t> weights;
  Rate limit = Rate::max();
  std::int64_t transfers = 1;
};
using TestFlows = std::map<std::uint32_t, TestFlow>;

TestFlow random_flow(Random& random, std::size_t links) {
  TestFlow flow{.limit = random.chance(0.6) ? Rate::max() : Rate(50 * random.between(1, 6))};
  for (std::int64_t hops = random.between(1, 3); hops > 0; --hops) {
    if (const LinkId link(random.below(links)); std::ranges::count(flow.links, link) == 0) {
      flow.links.push_back(link);
      flow.weights.push_back(random.chance(0.8) ? 1 : 2);
    }
  }
  return flow;
}

/// The rule of docs/model.md, from nothing.
std::map<std::uint32_t, Rate> filled_rates(std::vector<Rate> unused, TestFlows unfrozen) {
  for (auto& [id, flow] : unfrozen) {
    for (const LinkId link : flow.links) {
      flow.limit = std::min(flow.limit, unused[link.index()]);
    }
  }
  std::map<std::uint32_t, Rate> rates;
  while (!unfrozen.empty()) {
    std::map<LinkId, std::int64_t> sharers;
    Rate lowest_limit = Rate::max();
    for (const auto& [id, flow] : unfrozen) {
      lowest_limit = std::min(lowest_limit, flow.limit);
      for (std::size_t hop = 0; hop < flow.links.size(); ++hop) {
        sharers[flow.links[hop]] += flow.weights[hop] * flow.transfers;
      }
    }
    std::map<LinkId, Rate> shares;
    Rate level = lowest_limit;
    for (const auto& [link, count] : sharers) {
      level = std::min(level, shares[link] = unused[link.index()] / count);
    }
    std::erase_if(unfrozen, [&](const auto& entry) {
      const TestFlow& flow = entry.second;
      const auto is_full = [&](LinkId link) { return shares[link] == level; };
      if (level == lowest_limit ? flow.limit != level : std::ranges::none_of(flow.links, is_full)) {
        return false;
      }
      for (std::size_t hop = 0; hop < flow.links.size(); ++hop) {
        unused[flow.links[hop].index()] -= level * flow.weights[hop] * flow.transfers;
      }
      rates[entry.first] = level;
      return true;
    });
  }
  return rates;
}

TEST(FairShare, EqualsProgressiveFillingAfterEveryEdit) {
  std::uint64_t propagated = 0;
  std::uint64_t whole = 0;
  for (std::uint64_t seed = 0; seed < test::seed_count(60); ++seed) {
    Random random(seed);
    std::vector<Rate> capacities(random.between(2, 30));
    for (Rate& capacity : capacities) {
      capacity = Rate(seed % 2 == 0 ? 301 * random.between(1, 2) : random.between(250, 900));
    }
    FairShare shares = shares_of(capacities, true);
    std::vector<TestFlow> routes;
    while (routes.size() < 36) {
      const TestFlow& route = routes.emplace_back(random_flow(random, capacities.size()));
      shares.add(route.links, route.weights);
    }
    TestFlows flows;
    std::map<std::uint32_t, Rate> reported;
    for (int round = 0; round < 80; ++round) {
      for (std::int64_t edits = random.between(1, 3); edits > 0; --edits) {
        const auto id = static_cast<std::uint32_t>(random.below(routes.size()));
        if (!flows.contains(id)) {
          flows[id] = routes[id];
          flows[id].limit = routes[random.below(routes.size())].limit;
          shares.set_transfers(id, 1, flows[id].limit);
        } else if (random.chance(0.3)) {
          shares.set_transfers(id, flows[id].transfers = random.between(1, 3));
        } else {
          shares.set_transfers(id, 0);
          flows.erase(id);
          reported.erase(id);
        }
      }
      for (const std::uint32_t id : shares.solve()) {
        reported[id] = shares.rate(id);
      }
      ASSERT_EQ(reported, filled_rates(capacities, flows)) << "seed " << seed;
    }
    propagated += shares.propagated_solves();
    whole += shares.component_solves();
  }
  if (test::has_few_seeds()) {
    return;
  }
  EXPECT_GT(propagated, 1000);
  EXPECT_GT(whole, 50);
}

}  // namespace
}  // namespace rankcast
