#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "cluster/builder.h"
#include "cluster/shapes.h"
#include "engine/network/packet/traffic.h"
#include "support/errors.h"
#include "support/print.h"

namespace rankcast::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The default cable has 50 GB/s and 500 ns, so 4,096 + 82 bytes take 83.56 ns.
constexpr Time one_packet = picoseconds(83'560);
constexpr Time two_cables = nanoseconds(1000);

std::vector<Stream> incast(std::uint32_t senders, Bytes bytes) {
  std::vector<Stream> streams;
  for (std::uint32_t sender = 1; sender <= senders; ++sender) {
    streams.push_back({.from = sender, .to = 0, .bytes = bytes});
  }
  return streams;
}

DeviceId device_named(const Cluster& cluster, const std::string& name) {
  return DeviceId(std::ranges::find(cluster.devices, name, &Device::name) -
                  cluster.devices.begin());
}

TEST(Roce, ASwitchStoresOnePacketOfALoneMessage) {
  const TrafficResult result =
      run_traffic(finished(make_switch(2), {}), {{.to = 1, .bytes = kibibytes(40)}});
  EXPECT_EQ(result.sent[0], 10 * one_packet);
  EXPECT_EQ(result.arrived[0], 11 * one_packet + two_cables);
  EXPECT_EQ(result.record.hops, 2 * (10 + 1));
}

TEST(Roce, MessagesOfAConnectionFollowWithoutAGap) {
  const TrafficResult result =
      run_traffic(finished(make_switch(2), {}), {{.to = 1, .bytes = kibibytes(40), .count = 30}});
  EXPECT_EQ(result.arrived[0], 301 * one_packet + two_cables);
}

TEST(Roce, ConnectionsTakeTurnsPacketByPacket) {
  const TrafficResult result =
      run_traffic(finished(make_switch(3), {}),
                  {{.to = 1, .bytes = kibibytes(12)}, {.to = 2, .bytes = kibibytes(40)}});
  EXPECT_EQ(result.sent, (std::vector{5 * one_packet, 13 * one_packet}));
}

TEST(Roce, AMessageIsPacedAtItsRateLimit) {
  const TrafficResult result =
      run_traffic(finished(make_switch(2), {}),
                  {{.to = 1, .bytes = kibibytes(400), .limit = gigabytes_per_second(10)},
                   {.from = 1, .bytes = kibibytes(400)}});
  EXPECT_EQ(result.arrived[0], nanoseconds(40'960) + two_cables);
  EXPECT_EQ(result.total(&PortRecord::marks), 0);
}

TEST(Roce, LimitedMessagesOfOneConnectionEndTogether) {
  const Stream stream{.to = 1, .bytes = kibibytes(400), .limit = gigabytes_per_second(10)};
  const TrafficResult result = run_traffic(finished(make_switch(2), {}), std::vector(4, stream));
  // The last of 400 packets leaves after 399 gaps at 40 GB/s, and the switch stores it.
  EXPECT_EQ(std::ranges::max(result.arrived),
            399 * picoseconds(102'400) + 2 * one_packet + two_cables);
}

TEST(Roce, ASlowMessageDoesNotTimeOutBeforeItAsksForAnAck) {
  const TrafficResult result =
      run_traffic(finished(make_switch(2), {.timeout = microseconds(50)}),
                  {{.to = 1, .bytes = kibibytes(400), .limit = gigabytes_per_second(1)}});
  EXPECT_EQ(result.record.timeouts, 0);
  EXPECT_EQ(result.arrived[0], nanoseconds(409'600) + two_cables);
}

TEST(Roce, PausesKeepAnIncastLosslessAndItsLinkFull) {
  Transport transport = with_control("none");
  transport.buffer = mebibytes(3);
  const TrafficResult result =
      run_traffic(finished(make_switch(9), transport), incast(8, mebibytes(1)));
  EXPECT_GT(result.record.pause_events.size(), 16);
  EXPECT_EQ(result.total(&PortRecord::drops), 0);
  EXPECT_EQ(std::ranges::max(result.arrived), (8 * 256 + 1) * one_packet + two_cables);
}

TEST(Roce, WithoutPausesDroppedPacketsAreSentAgain) {
  Transport transport = with_control("dcqcn");
  transport.buffer = mebibytes(1);
  transport.pfc = false;
  const TrafficResult result =
      run_traffic(finished(make_switch(9), transport), incast(8, mebibytes(1)));
  EXPECT_TRUE(result.record.pause_events.empty());
  EXPECT_GT(result.total(&PortRecord::drops), 0);
  EXPECT_GE(result.record.resent_packets, result.total(&PortRecord::drops));
  EXPECT_GT(std::ranges::min(result.arrived), 256 * one_packet);
}

TEST(Roce, EachControlKeepsTheQueueOfAnIncastShorter) {
  const auto last_queue = [](const char* control) {
    Transport transport = with_control(control);
    transport.buffer = gibibytes(1);
    const TrafficResult result =
        run_traffic(finished(make_switch(3), transport), incast(2, mebibytes(32)));
    return std::ranges::max(result.record.ports, {}, &PortRecord::peak_queue).peak_queue;
  };
  // At twice the link's rate, half of all the packets pile up. One more is about to leave.
  EXPECT_EQ(last_queue("none"), Bytes(4178) * (8192 + 1));
  for (const char* control : {"dcqcn", "dctcp", "hpcc", "hpcc-pint", "nscc", "timely"}) {
    EXPECT_LT(last_queue(control), mebibytes(12)) << control;
  }
}

TEST(Roce, APfcDeadlockNamesItsCycle) {
  Cluster ring{.name = "ring", .routing = Routing::ecmp};
  std::vector<DeviceId> switches;
  std::vector<Stream> streams;
  for (std::uint32_t i = 0; i < 5; ++i) {
    switches.push_back(add_switch(ring, "s" + std::to_string(i)));
    connect(ring, add_gpu(ring, "gpu" + std::to_string(i), i), switches.back(), {});
    streams.push_back({.from = i, .to = (i + 2) % 5, .bytes = mebibytes(16)});
  }
  for (std::uint32_t i = 0; i < 5; ++i) {
    connect(ring, switches[i], switches[(i + 1) % 5], {});
  }
  Transport transport = with_control("none");
  transport.buffer = mebibytes(1);
  for (const bool batches : {false, true}) {
    EXPECT_THAT(error_of([&] {
                  run_traffic(finished(ring, transport), streams, {.batch_packets = batches});
                }),
                AllOf(HasSubstr("PFC deadlock"),
                      HasSubstr("s0 -> s1, s1 -> s2, s2 -> s3, s3 -> s4, s4 -> s0")));
  }
}

TEST(CableChanges, ASlowedCableTakesLongerFromThenOn) {
  Cluster cluster = make_switch(2);
  change_cables(cluster, cluster.gpus[0].device, cluster.links[0].to, {{10 * one_packet, 0.5}});
  const TrafficResult result =
      run_traffic(finished(cluster, {}), {{.to = 1, .bytes = kibibytes(80)}});
  EXPECT_EQ(result.sent[0], (10 + 2 * 10) * one_packet);
}

TEST(CableChanges, ConnectionsLeaveAFailedCable) {
  for (const auto protocol : {TransportProtocol::roce, TransportProtocol::ultra_ethernet}) {
    std::uint64_t drops = 0;
    for (const char* spine : {"spine0", "spine1"}) {
      Cluster cluster = make_fat_tree(4, {.ports_per_leaf = 2});
      change_cables(cluster, device_named(cluster, "leaf1"), device_named(cluster, spine),
                    {{microseconds(10), 0}});
      const TrafficResult result = run_traffic(finished(cluster, {.protocol = protocol}),
                                               {{.to = 2, .bytes = mebibytes(4)}});
      EXPECT_LT(result.arrived[0], microseconds(200));
      drops += result.total(&PortRecord::drops);
    }
    EXPECT_GT(drops, 0);
  }
}

TEST(CableChanges, SprayingMovesAwayFromASlowUplink) {
  const auto finish = [](Spraying spraying) {
    Cluster cluster = make_fat_tree(8, {.ports_per_leaf = 4});
    change_cables(cluster, device_named(cluster, "leaf0"), device_named(cluster, "spine0"),
                  {{microseconds(10), 0.1}});
    const Transport transport{.protocol = TransportProtocol::ultra_ethernet, .spraying = spraying};
    return run_traffic(finished(cluster, transport), {{.to = 4, .bytes = mebibytes(32)}})
        .arrived[0];
  };
  // The message alone takes 682 us. A quarter of it on the slow uplink would take 1,704 us.
  EXPECT_LT(finish(Spraying::reps), microseconds(750));
  EXPECT_GT(finish(Spraying::oblivious), microseconds(900));
}

TEST(CableChanges, AMessageWaitsForItsOnlyCableToReturn) {
  const auto arrival = [](const std::vector<std::pair<Time, double>>& scales) {
    Cluster cluster = make_switch(2);
    change_cables(cluster, cluster.gpus[0].device, cluster.links[0].to, scales);
    return run_traffic(finished(cluster, {.timeout = microseconds(100)}),
                       {{.to = 1, .bytes = kibibytes(4)}})
        .arrived[0];
  };
  EXPECT_THAT(error_of([&] { arrival({{Time(), 0}}); }), HasSubstr("a failed link parts them"));
  EXPECT_EQ(arrival({{Time(), 0}, {microseconds(250), 1}}),
            microseconds(300) + 2 * one_packet + two_cables);
}

TEST(UltraEthernet, AnIncastIsTrimmedAndNeverPaused) {
  const Transport transport{.protocol = TransportProtocol::ultra_ethernet};
  const TrafficResult result =
      run_traffic(finished(make_switch(17), transport), incast(16, mebibytes(1)));
  EXPECT_TRUE(result.record.pause_events.empty());
  EXPECT_GT(result.total(&PortRecord::trims), 100);
  EXPECT_EQ(result.record.resent_packets, result.total(&PortRecord::trims));
  // 4,096 packets of 4,160 bytes take 340.8 us.
  EXPECT_LT(std::ranges::max(result.arrived), microseconds(360));
}

TEST(UltraEthernet, SprayingAvoidsTheCollisionsOfSinglePaths) {
  const auto finish = [](Spraying spraying) {
    std::vector<Stream> streams(16);
    for (std::uint32_t gpu = 0; gpu < 16; ++gpu) {
      streams[gpu] = {.from = gpu, .to = (gpu + 8) % 16, .bytes = mebibytes(2)};
    }
    const Transport transport{.protocol = TransportProtocol::ultra_ethernet, .spraying = spraying};
    return std::ranges::max(
        run_traffic(finished(make_fat_tree(16, {.ports_per_leaf = 8}), transport), streams)
            .arrived);
  };
  // Each message alone takes 42.6 us, and twice that on a path that it shares.
  EXPECT_GT(finish(Spraying::none), microseconds(85));
  for (const Spraying spraying : {Spraying::reps, Spraying::bitmap, Spraying::oblivious}) {
    EXPECT_LT(finish(spraying), microseconds(64));
  }
}

}  // namespace
}  // namespace rankcast::test
