// The fast paths give exactly what the timing wheel gives, and an idle network what flows give.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/random.h"
#include "cluster/load/load_cluster.h"
#include "cluster/shapes.h"
#include "engine/network/packet/traffic.h"
#include "support/seeds.h"

namespace rankcast::test {
namespace {

template <typename Item, std::size_t size>
Item one_of(Random& random, const std::array<Item, size>& items) {
  return items[random.below(size)];
}

Cluster random_fabric(Random& random) {
  const auto gpus = static_cast<std::uint32_t>(2 * random.between(3, 6));
  const Cable cable{gigabytes_per_second(one_of(random, std::array{12, 50, 100})),
                    nanoseconds(one_of(random, std::array{100, 500, 1000}))};
  switch (random.below(5)) {
    case 0:
      return make_switch(gpus, cable);
    case 1:
      return make_torus({gpus / 2, 2}, cable);
    default: {
      Cluster cluster = make_fat_tree(
          gpus, {.cable = cable, .ports_per_leaf = 2 + static_cast<std::uint32_t>(random.below(3))},
          {.gpus_per_node = 1 + static_cast<std::uint32_t>(random.below(2))});
      for (Link& link : cluster.links) {
        link.latency = link.latency * (random.chance(0.1) ? 4 : 1);
        link.bandwidth = link.bandwidth / (random.chance(0.1) ? 2 : 1);
      }
      return cluster;
    }
  }
}

/// Sometimes a cable fails or changes its speed for a while.
void add_mishap(Random& random, Cluster& cluster) {
  if (const Link link = cluster.links[random.below(cluster.links.size())]; random.chance(0.4)) {
    change_cables(
        cluster, link.from, link.to,
        {{nanoseconds(random.between(1, 40'000)), one_of(random, std::array{0.0, 0.0, 0.25, 2.0})},
         {microseconds(random.between(61, 120)), 1}},
        microseconds(one_of(random, std::array{0, 10})));
  }
}

Transport random_transport(Random& random) {
  Transport transport = with_control(one_of(
      random, std::array{"none", "none", "dcqcn", "dctcp", "hpcc", "hpcc-pint", "timely", "nscc"}));
  transport.payload = Bytes(one_of(random, std::array{1000, 4096}));
  transport.marking = {kibibytes(10), kibibytes(60), 0.5};
  transport.timeout = microseconds(150);
  transport.loss = random.chance(0.2) ? 0.003 : 0;
  if (random.chance(0.3)) {
    transport.protocol = TransportProtocol::ultra_ethernet;
    transport.spraying = static_cast<Spraying>(random.below(4));
    transport.queue = kibibytes(40);
  } else {
    transport.pfc = random.chance(0.85);
    transport.headroom = 0.25;
    transport.buffer = kibibytes(random.between(900, 2500));
    transport.window = random.chance(0.3);
  }
  return transport;
}

void mimic_ns3(Random& random, Transport& transport, Cluster& cluster) {
  transport.ns3 = {.window_follows_rate = random.chance(0.5),
                   .paused_hosts_acknowledge = random.chance(0.5),
                   .receiver_holds = random.chance(0.2) ? 1U : 0U};
  transport.header = Bytes(36);
  transport.ack_size = Bytes(48);
  transport.ack_interval = Bytes(1);
  for (const Link& link : cluster.links) {
    transport.ns3->marking_by_rate[link.bandwidth] = *transport.marking;
  }
  cluster.routing = Routing::ecmp;
}

std::vector<Stream> random_streams(Random& random, const Cluster& cluster) {
  const auto any_gpu = [&] {
    return static_cast<std::uint32_t>(random.below(cluster.gpus.size()));
  };
  const std::uint32_t hot = any_gpu();
  std::vector<Stream> streams(random.between(1, 20));
  for (Stream& stream : streams) {
    stream = {.from = any_gpu(),
              .to = random.chance(0.6) ? hot : any_gpu(),
              .bytes = Bytes(random.between(1, random.chance(0.3) ? 5'000 : 300'000)),
              .start = nanoseconds(random.chance(0.6) ? 0 : random.between(0, 80'000)),
              .count = static_cast<std::uint32_t>(random.between(1, 3)),
              .follows_arrival = random.chance(0.5),
              .channel = static_cast<std::uint32_t>(random.below(2)),
              .limit = random.chance(0.15) ? gigabytes_per_second(9) : Rate::max()};
  }
  return streams;
}

auto everything_in(const TrafficResult& result) {
  std::vector<std::tuple<std::int64_t, std::uint64_t, std::uint64_t, std::uint64_t>> rows;
  rows.reserve(result.record.ports.size() + result.samples.size());
  for (const PortRecord& port : result.record.ports) {
    rows.emplace_back(port.peak_queue.count(), port.marks, port.drops, port.trims);
  }
  for (const QueueSample& sample : result.samples) {
    rows.emplace_back(sample.time.count(), sample.port, sample.bytes.count(), 0);
  }
  const std::ptrdiff_t first_pause = std::ssize(rows);
  for (const PauseEvent& event : result.record.pause_events) {
    rows.emplace_back(event.time.count(), event.port, event.cause, event.pauses);
  }
  std::sort(rows.begin() + first_pause, rows.end());
  return std::tuple(result.digest, result.record.hops, result.record.resent_packets, rows);
}

TEST(PacketAgreement, FastPathsGiveWhatTheWheelGives) {
  std::array<int, 5> cases_with{};
  for (std::uint64_t seed = 0; seed < seed_count(300); ++seed) {
    Random random(seed);
    Cluster cluster = random_fabric(random);
    Transport transport = random_transport(random);
    if (transport.protocol == TransportProtocol::roce && random.chance(0.4)) {
      mimic_ns3(random, transport, cluster);
    }
    add_mishap(random, cluster);
    cluster = finished(cluster, transport);
    const std::vector<Stream> streams = random_streams(random, cluster);
    const TrafficResult wheel =
        run_traffic(cluster, streams, {.batch_packets = false, .reuse_packets = false});
    const TrafficResult fast = run_traffic(cluster, streams);
    ASSERT_EQ(everything_in(fast), everything_in(wheel)) << "seed " << seed;
    ASSERT_EQ(std::ranges::count(fast.arrived, Time()),
              std::ranges::count_if(streams,
                                    [](const Stream& stream) {
                                      return stream.from == stream.to && stream.start == Time() &&
                                             stream.limit == Rate::max();
                                    }))
        << "seed " << seed;
    EXPECT_EQ(wheel.record.batches, 0);
    cases_with[0] += fast.record.pause_events.empty() ? 0 : 1;
    cases_with[1] += fast.total(&PortRecord::marks) > 0 ? 1 : 0;
    cases_with[2] += fast.total(&PortRecord::drops) > 0 ? 1 : 0;
    cases_with[3] += fast.total(&PortRecord::trims) > 0 ? 1 : 0;
    cases_with[4] += fast.record.timeouts > 0 ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(std::ranges::min(cases_with), 20) << testing::PrintToString(cases_with);
}

// Long messages on equal cables, which mostly have their paths alone, and now and then meet.
TEST(PacketAgreement, TrainsGiveWhatTheWheelGives) {
  std::uint64_t packets_in_trains = 0;
  int cases_with_pauses = 0;
  for (std::uint64_t seed = 0; seed < seed_count(400); ++seed) {
    Random random(seed);
    const auto gpus = static_cast<std::uint32_t>(2 * random.between(2, 6));
    const Cable cable{gigabytes_per_second(one_of(random, std::array{12, 50})),
                      nanoseconds(one_of(random, std::array{100, 500, 1000}))};
    Cluster cluster = random.chance(0.3)
                          ? make_switch(gpus, cable)
                          : make_fat_tree(gpus, {.cable = cable, .ports_per_leaf = 3});
    Transport transport = with_control(one_of(random, std::array{"none", "dcqcn"}));
    transport.marking = {kibibytes(10), kibibytes(200), 0.5};
    transport.ack_size = Bytes();
    transport.ack_interval = kibibytes(one_of(random, std::array{64, 1024}));
    transport.timeout = microseconds(one_of(random, std::array{60, 5000}));
    transport.pfc = random.chance(0.85);
    transport.window = random.chance(0.15);
    transport.buffer = kibibytes(random.between(2000, 6000));
    add_mishap(random, cluster);
    cluster = finished(cluster, transport);
    std::vector<Stream> streams = random_streams(random, cluster);
    streams.resize(std::min<std::size_t>(streams.size(), 8));
    for (Stream& stream : streams) {
      stream.from = random.chance(0.3) ? streams[0].from : stream.from;
      stream.to = random.chance(0.6) ? (stream.from + 1) % gpus : stream.to;
      stream.bytes = random.chance(0.3) ? kibibytes(512) : stream.bytes * 3;
      stream.limit = random.chance(0.4) ? gigabytes_per_second(5) : stream.limit;
    }
    const TrafficResult wheel =
        run_traffic(cluster, streams, {.batch_packets = false, .reuse_packets = false});
    const TrafficResult fast = run_traffic(cluster, streams);
    ASSERT_EQ(everything_in(fast), everything_in(wheel)) << "seed " << seed;
    packets_in_trains += fast.record.packets_in_trains;
    cases_with_pauses +=
        fast.record.packets_in_trains > 0 && !fast.record.pause_events.empty() ? 1 : 0;
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(packets_in_trains, 100'000);
  EXPECT_GT(cases_with_pauses, 10);
}

// Bursts that repeat, some of them too soon, or with a message more or less.
TEST(PacketAgreement, ReusedEpisodesGiveWhatTheWheelGives) {
  const Rules rules{.network = NetworkModel::packet};
  std::uint64_t reused = 0;
  std::array<int, 2> reusing_cases_with{};
  for (std::uint64_t seed = 0; seed < seed_count(80); ++seed) {
    Random random(seed);
    Cluster cluster = random_fabric(random);
    Transport transport = random_transport(random);
    transport.loss = 0;
    transport.timeout.reset();
    transport.headroom.reset();
    transport.pfc = true;
    transport.buffer = kibibytes(random.between(3000, 4000));
    if (transport.protocol == TransportProtocol::roce && random.chance(0.4)) {
      mimic_ns3(random, transport, cluster);
    } else if (random.chance(0.8)) {
      transport.control = with_control(one_of(random, std::array{"none", "dcqcn"})).control;
    }
    add_mishap(random, cluster);
    cluster = finished(cluster, transport);
    const std::vector<Stream> burst = random_streams(random, cluster);
    std::vector<Stream> streams;
    Time start;
    for (int repeat = 0; repeat < 6; ++repeat) {
      const std::size_t odd_one = random.below(3 * burst.size());
      for (std::size_t index = 0; index < burst.size(); ++index) {
        if (index != odd_one || random.chance(0.5)) {
          streams.push_back(burst[index]);
          streams.back().start += start + nanoseconds(index == odd_one ? 7 : 0);
        }
      }
      start += microseconds(random.chance(0.8) ? 20'000 : random.between(100, 900));
    }
    const TrafficResult wheel = run_traffic(
        cluster, streams, {.batch_packets = false, .reuse_packets = false}, rules, false);
    const TrafficResult fast = run_traffic(cluster, streams, {}, rules, false);
    ASSERT_EQ(everything_in(fast), everything_in(wheel)) << "seed " << seed;
    reused += fast.record.reused_episodes;
    if (fast.record.reused_episodes > 0) {
      reusing_cases_with[0] += fast.record.pause_events.empty() ? 0 : 1;
      reusing_cases_with[1] += fast.total(&PortRecord::marks) > 0 ? 1 : 0;
    }
  }
  if (has_few_seeds()) {
    return;
  }
  EXPECT_GT(reused, 50);
  EXPECT_GT(std::ranges::min(reusing_cases_with), 1) << testing::PrintToString(reusing_cases_with);
}

TEST(PacketAgreement, SkippingSteadyStatesStaysClose) {
  const Rules skipping{.network = NetworkModel::packet, .skips_steady_states = true};
  for (const char* control : {"none", "dctcp", "hpcc"}) {
    Transport transport = with_control(control);
    transport.window = true;
    const Cluster cluster = finished(make_switch(4), transport);
    // The third message interrupts a skip.
    const std::vector<Stream> streams{
        {.from = 1, .bytes = mebibytes(100)},
        {.from = 2, .bytes = mebibytes(200)},
        {.from = 3, .to = 1, .bytes = mebibytes(10), .start = microseconds(1234)}};
    const TrafficResult exact = run_traffic(cluster, streams);
    const TrafficResult result = run_traffic(cluster, streams, {}, skipping);
    EXPECT_EQ(exact.record.skipped, Time());
    EXPECT_LT(result.record.hops, exact.record.hops / 2) << control;
    for (std::size_t index = 0; index < streams.size(); ++index) {
      const double time = to_seconds(exact.arrived[index]);
      EXPECT_NEAR(to_seconds(result.arrived[index]), time, 0.05 * time) << control;
    }
  }
}

// Headers slow every byte. Besides, each link after the first stores one packet before it forwards.
TEST(PacketAgreement, AnIdleNetworkGivesTheFlowTimeLessHeaders) {
  const std::array specs{"dgx-h100:nodes=4,leaf=2",
                         "aws-p5:nodes=8",
                         "dgx-a100:nodes=2,nics=16",
                         "dgx-b200:nodes=2,nics=2",
                         "gb200-nvl72:nodes=2",
                         "mi300x:nodes=2",
                         "dgx-1:nodes=2",
                         "aws-p4d:nodes=3",
                         "fat-tree:32,leaf=4,pod=2",
                         "dragonfly:36",
                         "torus:4x4",
                         "ring:6",
                         "switch:8"};
  for (std::uint64_t seed = 0; seed < 10 * specs.size(); ++seed) {
    Random random(seed);
    const bool sprays = random.chance(0.3);
    Transport transport =
        with_control(sprays ? "nscc" : one_of(random, std::array{"none", "dcqcn"}));
    transport.protocol = sprays ? TransportProtocol::ultra_ethernet : TransportProtocol::roce;
    transport.header = Bytes(random.between(1, 100));
    Warnings ignored;
    const Cluster cluster =
        finished(load_unpooled_cluster({.spec = specs[seed % specs.size()]}, ignored), transport);
    const Stream stream{.from = static_cast<std::uint32_t>(random.below(cluster.gpus.size())),
                        .to = static_cast<std::uint32_t>(random.below(cluster.gpus.size())),
                        .bytes = Bytes(random.between(1, 4'000'000))};
    const Time flow =
        run_traffic(cluster, {stream}, {}, {.network = NetworkModel::flow}).arrived[0];
    const Time packets = run_traffic(cluster, {stream}).arrived[0];
    const double with_headers = 1 + static_cast<double>(transport.header->count()) / 4096;
    const Rate slowest = std::ranges::min(cluster.links, {}, &Link::bandwidth).bandwidth;
    EXPECT_GE(packets.count(), flow.count() - 1000) << cluster.name << ", seed " << seed;
    EXPECT_LE(packets.count(),
              (scaled(flow, with_headers) + 6 * transfer_time(Bytes(4200), slowest)).count())
        << cluster.name << ", seed " << seed;
  }
}

}  // namespace
}  // namespace rankcast::test
