#include <gmock/gmock.h>

#include "cluster/shapes.h"
#include "routes.h"

namespace rankcast {
namespace {

/// Each link of a route as its bandwidth in GB/s, with a star if it is never full.
std::string limits_of(const Cluster& cluster, int from, int to) {
  Route route;
  Router(cluster).unicast(GpuId(from), GpuId(to), 0, route);
  std::string text;
  for (const LinkId id : route.links) {
    const Link& link = cluster.links[id.index()];
    text += std::to_string(link.bandwidth.count() / 1'000'000'000) + (link.never_full ? "* " : " ");
  }
  return text;
}

TEST(Spraying, PoolsEachTierAndNonBlockingUplinksNeverFill) {
  const Cluster cluster =
      test::finished(make_fat_tree(24, {.ports_per_leaf = 4, .leaves_per_pod = 2}));
  EXPECT_EQ(test::path_of(cluster, 0, 23), "gpu0 leaf0 spine0+3 core0+7 spine8+3 leaf5 gpu23");
  EXPECT_EQ(limits_of(cluster, 0, 23), "50 200* 400* 400* 200* 50 ");
}

TEST(Spraying, OversubscribedUplinksCanFill) {
  const FatTree tree{.ports_per_leaf = 4, .oversubscription = 2.5};
  EXPECT_EQ(limits_of(test::finished(make_fat_tree(12, tree)), 0, 11), "50 80 80 50 ");
}

TEST(Spraying, AddsUpUnequalCablesAndWarnsOfPathsThatCannotBePooled) {
  const Cluster whole = make_fat_tree(12, {.ports_per_leaf = 4});
  const auto warnings_of = [](Cluster cluster) {
    Warnings warnings;
    finish_cluster(cluster, warnings);
    return warnings.messages();
  };
  EXPECT_THAT(warnings_of(whole), testing::IsEmpty());
  Cluster slow = whole;
  slow.links.back().bandwidth = gigabytes_per_second(10);
  EXPECT_THAT(warnings_of(slow), testing::IsEmpty());
  EXPECT_EQ(limits_of(test::finished(slow), 0, 11), "50 200* 160 50 ");
  Cluster cut = whole;
  cut.links.resize(cut.links.size() - 2);
  EXPECT_THAT(warnings_of(cut), testing::ElementsAre(testing::HasSubstr("not interchangeable")));
}

TEST(NeverFull, OneOfTwoEqualLinksInSeriesKeepsItsLimit) {
  Cluster cluster = make_switch(2);
  EXPECT_EQ(limits_of(test::finished(cluster), 0, 1), "50 50 ");  // A multicast can turn back.
  cluster.devices[2].reduces = false;
  EXPECT_EQ(limits_of(test::finished(cluster), 0, 1), "50 50* ");
}

}  // namespace
}  // namespace rankcast
