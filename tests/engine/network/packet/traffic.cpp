#include "engine/network/packet/traffic.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/random.h"
#include "cluster/changes.h"
#include "cluster/finish.h"
#include "cluster/router.h"

namespace rankcast::test {

std::uint64_t TrafficResult::total(std::uint64_t PortRecord::* counter) const {
  std::uint64_t sum = 0;
  for (const PortRecord& port : record.ports) {
    sum += port.*counter;
  }
  return sum;
}

Cluster finished(Cluster cluster, const Transport& transport) {
  cluster.transport = std::make_shared<const Transport>(transport);
  Warnings ignored;
  finish_cluster(cluster, ignored);
  return cluster;
}

void change_cables(Cluster& cluster, DeviceId a, DeviceId b,
                   const std::vector<std::pair<Time, double>>& scales, Time reroute_delay) {
  Changes changes = cluster.changes ? *cluster.changes : Changes();
  for (Link& link : cluster.links) {
    if ((link.from == a && link.to == b) || (link.from == b && link.to == a)) {
      LinkHistory history;
      for (const auto& [time, scale] : scales) {
        const double rate = static_cast<double>(link.bandwidth.count()) * scale;
        append_step(history, link.bandwidth, {time, Rate(static_cast<std::int64_t>(rate))});
      }
      link.history = changes.add(with_withdrawals(history, link.bandwidth, reroute_delay));
    }
  }
  cluster.changes = std::make_shared<const Changes>(std::move(changes));
}

Transport with_control(const char* name) { return {.control = ControlSetting{"", name, ""}}; }

TrafficResult run_traffic(const Cluster& cluster, const std::vector<Stream>& streams,
                          NetworkShortcuts shortcuts, const Rules& rules, bool samples_queues) {
  TrafficResult result{std::vector<Time>(streams.size()), std::vector<Time>(streams.size())};
  result.record.queue_watches.push_back(
      {samples_queues ? microseconds(3) : time_limit, microseconds(7), Bytes(1),
       [&](std::span<const QueueSample> samples) {
         result.samples.insert(result.samples.end(), samples.begin(), samples.end());
       }});
  Clock clock;
  Observer nobody;
  LinkMeter meter(cluster.links.size(), nobody);
  RouteTable routes(cluster, rules.network);
  // It stays as it is, so a stranded transfer starts again on the same route.
  LinkChanges changes{ChangingCluster(cluster)};
  const auto network = make_network(
      {cluster, routes, clock, meter, &result.record, cluster.changes ? &changes : nullptr}, rules,
      shortcuts);

  Router router(cluster);
  std::vector<RouteId> route_of;
  for (std::uint32_t index = 0; index < streams.size(); ++index) {
    Route route;
    router.unicast(GpuId(streams[index].from), GpuId(streams[index].to), streams[index].channel,
                   route);
    route_of.push_back(routes.add(route));
    clock.schedule(streams[index].start, EventKind::lane_resume, index);
  }
  std::vector<std::uint32_t> started(streams.size());
  std::vector<std::pair<std::uint32_t, std::uint32_t>> transfers;  // Stream, and number in it.
  const auto start_next = [&](std::uint32_t index) {
    if (const Stream& stream = streams[index]; started[index] < stream.count) {
      transfers.emplace_back(index, started[index]++);
      network->start({.id = static_cast<std::uint32_t>(transfers.size() - 1),
                      .route = route_of[index],
                      .channel = stream.channel,
                      .bytes = stream.bytes,
                      .allowance = {transfer_time(stream.bytes, stream.limit), {}, stream.limit},
                      .order = {.sender = Rank(stream.from), .lane = index},
                      .report_sent = true});
    }
  };
  const auto handle = [&](const Event& event) {
    if (event.kind == EventKind::network_wake) {
      return network->wake(event.subject);
    }
    if (event.kind == EventKind::lane_resume) {
      return start_next(event.subject);
    }
    const auto [index, number] = transfers[event.subject];
    const bool has_arrived = event.kind == EventKind::transfer_arrived;
    (has_arrived ? result.arrived : result.sent)[index] = clock.now;
    result.digest += keyed_random(index, number, has_arrived, clock.now.count());
    if (has_arrived == streams[index].follows_arrival) {
      start_next(index);
    }
  };
  for (std::vector<Event> events; !clock.queue.empty(); network->decide()) {
    for (clock.now = clock.queue.next_time(); clock.has_due_event();) {
      clock.queue.pop_batch(events);
      std::ranges::for_each(events, handle);
    }
    for (const StrandedTransfer& transfer : std::exchange(changes.stranded, {})) {
      network->restart(transfer);
    }
  }
  result.record.queue_watches.clear();
  return result;
}

}  // namespace rankcast::test
