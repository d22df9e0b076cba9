#include <gmock/gmock.h>

#include <set>

#include "base/channel.h"
#include "base/random.h"
#include "cluster/grid.h"
#include "cluster/shapes.h"
#include "cluster/shortest_paths.h"
#include "routes.h"
#include "support/errors.h"

namespace rankcast {
namespace {

using test::path_of;
using testing::HasSubstr;

TEST(GridRoutes, RingsGoTheShorterWayAndUpwardsOnATie) {
  const Cluster ring = make_ring(6);
  EXPECT_EQ(path_of(ring, 0, 4), "gpu0 gpu5 gpu4");
  EXPECT_EQ(path_of(ring, 4, 1), "gpu4 gpu5 gpu0 gpu1");
  EXPECT_EQ(path_of(ring, 2, 2), "gpu2");
  EXPECT_EQ(make_ring(2).links.size(), 2);
  EXPECT_EQ(make_ring(1).links.size(), 0);
}

TEST(GridRoutes, AxesAreCrossedInOrder) {
  EXPECT_EQ(path_of(make_mesh({3, 3}), 8, 0), "gpu8 gpu7 gpu6 gpu3 gpu0");
  EXPECT_EQ(path_of(make_torus({3, 3}), 8, 0), "gpu8 gpu6 gpu0");
  const GridAxis axes[] = {{{Axis::Kind::network_switch, 2}},
                           {{Axis::Kind::full, 3}},
                           {{Axis::Kind::network_switch, 2}}};
  Cluster cluster = make_grid("mixed", axes, false);
  EXPECT_EQ(path_of(cluster, 2, 11), "gpu2 switch1 gpu3 gpu5 switch11 gpu11");
  cluster.lowest_dimension_only = true;
  EXPECT_EQ(path_of(cluster, 3, 11), "gpu3 gpu5");
}

TEST(Routes, NodesUseTheirOwnSwitchAndRailsAvoidTheSpine) {
  const Cluster rails = test::finished(make_fat_tree(8, {.rails = true}, {.gpus_per_node = 4}));
  EXPECT_EQ(path_of(rails, 0, 1), "gpu0 node0/switch gpu1");
  EXPECT_EQ(path_of(rails, 1, 5), "gpu1 leaf1 gpu5");
  EXPECT_EQ(path_of(rails, 1, 6), "gpu1 leaf1 spine0+1 leaf2 gpu6");
  // The leaf is as near as the node's switch, but slower.
  EXPECT_EQ(path_of(make_fat_tree(8, {}, {.gpus_per_node = 4}), 0, 1), "gpu0 node0/switch gpu1");
}

TEST(Routes, APinnedChannelTakesTheNumberedPath) {
  const Cluster cluster = test::finished(make_fat_tree(4, {.rails = true}, {.gpus_per_node = 2}));
  EXPECT_EQ(path_of(cluster, 0, 1, pinned_channel(0, 1)), "gpu0 node0/switch gpu1");
  EXPECT_EQ(path_of(cluster, 0, 1, pinned_channel(0, 2)), "gpu0 leaf0 spine0+1 leaf1 gpu1");
  EXPECT_THAT(test::error_of([&] { path_of(cluster, 0, 1, pinned_channel(0, 3)); }),
              HasSubstr("2 switched paths"));
}

TEST(Routes, GpusForwardInsideANodeOrWhereNoSwitchLeads) {
  Cluster cluster;
  const DeviceId hub = add_switch(cluster, "hub");
  std::vector<DeviceId> gpus;
  for (int i = 0; i < 5; ++i) {
    gpus.push_back(add_gpu(cluster, "g" + std::to_string(i), i < 3 ? 0 : i));
    if (i > 0) {
      connect(cluster, gpus[i - 1], gpus[i], {});
    }
    if (i < 4) {
      const DeviceId nic = add_nic(cluster, "n" + std::to_string(i));
      connect(cluster, gpus[i], nic, {});
      connect(cluster, nic, hub, {});
    }
  }
  add_gpu(cluster, "alone", 9);
  EXPECT_EQ(path_of(cluster, 0, 2), "g0 g1 g2");
  EXPECT_EQ(path_of(cluster, 1, 3), "g1 n1 hub n3 g3");
  EXPECT_EQ(path_of(cluster, 2, 4), "g2 g3 g4");
  EXPECT_THAT(test::error_of([&] { path_of(cluster, 0, 5); }), HasSubstr("no path leads"));
}

TEST(Routes, EcmpReachesEveryCoreAndFollowsTheSeed) {
  Cluster cluster = make_fat_tree(8, {.ports_per_leaf = 2, .leaves_per_pod = 2});
  cluster.routing = Routing::ecmp;
  const auto paths = [&] {
    std::vector<std::string> all;
    all.reserve(40);
    for (std::uint32_t channel = 0; channel < 40; ++channel) {
      all.push_back(path_of(cluster, 0, 7, channel));
    }
    return all;
  };
  const auto first = paths();
  EXPECT_THAT(std::set(first.begin(), first.end()),
              testing::ElementsAre("gpu0 leaf0 spine0 core0 spine2 leaf3 gpu7",
                                   "gpu0 leaf0 spine0 core1 spine2 leaf3 gpu7",
                                   "gpu0 leaf0 spine1 core2 spine3 leaf3 gpu7",
                                   "gpu0 leaf0 spine1 core3 spine3 leaf3 gpu7"));
  EXPECT_EQ(paths(), first);
  cluster.seed = 1;
  EXPECT_NE(paths(), first);
}

TEST(Routes, MulticastAndReductionPassThroughTheSwitch) {
  Cluster cluster = make_switch(3);
  cluster.links[5].latency = nanoseconds(700);  // From the switch to GPU 2.
  Router router(cluster);
  const GpuId all[] = {GpuId(0), GpuId(1), GpuId(2)};
  Route route;
  router.multicast(GpuId(0), all, 0, route);
  EXPECT_EQ(route.links, (std::vector{LinkId(0), LinkId(1), LinkId(3), LinkId(5)}));
  EXPECT_EQ(route.latency, nanoseconds(1200));
  router.switch_reduce(all, GpuId(1), 0, route);
  EXPECT_EQ(route.links, (std::vector{LinkId(0), LinkId(2), LinkId(4), LinkId(3)}));
  EXPECT_EQ(route.latency, nanoseconds(1000));
  EXPECT_TRUE(router.share_reducing_switch(all));
  const Cluster ring = make_ring(3);
  EXPECT_FALSE(Router(ring).share_reducing_switch(all));
}

TEST(ShortestPathsTest, EqualsFloydWarshallOnRandomGraphsWithoutACache) {
  constexpr std::uint32_t far = 1000;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const auto size = 2 + random.below(10);
    Cluster cluster;
    cluster.devices.resize(size);
    std::vector distance(size, std::vector(size, far));
    for (auto edges = random.below(2 * size); edges > 0; --edges) {
      const auto a = random.below(size);
      const auto b = (a + 1 + random.below(size - 1)) % size;
      add_link(cluster, DeviceId(a), DeviceId(b), {});
      distance[a][b] = 1;
      if (random.chance(0.85)) {
        add_link(cluster, DeviceId(b), DeviceId(a), {});
        distance[b][a] = 1;
      }
    }
    for (std::size_t via = 0; via < size; ++via) {
      distance[via][via] = 0;
      for (auto& row : distance) {
        for (std::size_t b = 0; b < size; ++b) {
          row[b] = std::min(row[b], row[via] + distance[via][b]);
        }
      }
    }
    ShortestPaths paths(cluster, {}, seed % 2 * 1000);
    for (std::size_t pair = 0; pair < size * size; ++pair) {
      DeviceId at(pair / size);
      const DeviceId to(pair % size);
      const auto expected = distance[at.index()][to.index()];
      ASSERT_EQ(paths.hops(at, to).value_or(far), expected) << "seed " << seed;
      if (expected != far) {
        std::vector<LinkId> links;
        paths.append(at, to, seed, links);
        ASSERT_EQ(links.size(), expected);
        for (const LinkId link : links) {
          ASSERT_EQ(cluster.links[link.index()].from, at);
          at = cluster.links[link.index()].to;
        }
        ASSERT_EQ(at, to);
      }
    }
  }
}

TEST(ShortestPathsTest, SearchesOnceForEachPod) {
  const Cluster cluster = make_fat_tree(256, {.ports_per_leaf = 4, .leaves_per_pod = 8});
  ShortestPaths paths(cluster, {});
  for (const Gpu& gpu : cluster.gpus) {
    paths.hops(cluster.gpus[0].device, gpu.device);
  }
  EXPECT_EQ(paths.searches(), 8);
}

}  // namespace
}  // namespace rankcast
