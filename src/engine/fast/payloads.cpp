#include "engine/fast/payloads.h"

#include <algorithm>
#include <cassert>

#include "cluster/changes.h"

namespace rankcast::engine {
namespace {

Rate lone_rate(const Context& context, const TransferRequest& request) {
  const RouteTable& routes = context.routes;
  const std::span<const LinkId> links = routes.contended_links(request.route);
  Rate rate = routes.bottleneck(request.route);
  // One that stands for several shares its links with them.
  const std::span<const std::uint32_t> weights = routes.weights(links);
  for (std::size_t hop = 0; hop < weights.size(); ++hop) {
    rate = std::min(rate, context.cluster.links[links[hop].index()].bandwidth / weights[hop]);
  }
  return links.empty() ? rate : std::min(rate, request.allowance.rate_limit);
}

}  // namespace

TransferRequest payload_request(const Rules& rules, const Planner& planner, Rank from,
                                const PlannedPeer& way, Bytes bytes) {
  const plan::Path path = planner.send_path(from, way.real_receiver, bytes);
  return {.route = way.route,
          .bytes = bytes,
          .allowance = {transfer_time(bytes, path.rate_limit),
                        rules.send_latency + path.extra_latency, path.rate_limit}};
}

std::optional<Crossing> cross_alone(const Context& context, const TransferRequest& request) {
  const Rules& rules = context.rules();
  const NetworkCapabilities network = rules.capabilities();
  if (!context.options.fast_paths.lone_sends || context.meter.enabled() ||
      !(network.hands_over || network.uncontended) ||
      has_changing_link(context.cluster, context.routes.links(request.route))) {
    return std::nullopt;
  }
  const Rate rate = lone_rate(context, request);
  if (rate == Rate()) {
    return std::nullopt;
  }
  const Time latency = context.routes.latency(request.route);
  CrossingTimer timer(rules.whole_nanoseconds && network.uncontended);
  return request.allowance.apply(timer(request.bytes, rate, latency), latency);
}

void hand_to_network(Context& context, const TransferRequest& request, Time start) {
  const Time now = context.clock.now;
  const Work remaining =
      work_of(request.bytes) - Work{lone_rate(context, request).count()} * (now - start).count();
  assert(remaining > 0);
  ++context.counters.disturbed_sends;
  context.network->proceed(request, {now, remaining});
}

}  // namespace rankcast::engine
