#include "engine/fast/context.h"

#include <utility>

#include "engine/fast/planned_traffic.h"

namespace rankcast::engine {
namespace {

NetworkShortcuts network_shortcuts(const FastPaths& paths) {
  return {paths.propagate_rates, paths.batch_packets, paths.reuse_packets, paths.bundle_flows,
          paths.packet_trains};
}

}  // namespace

Context::Context(const Cluster& cluster, Observer& observer, EngineOptions options)
    : changes{ChangingCluster(cluster)},
      cluster(changes.cluster.present()),
      options(std::move(options)),
      router(cluster),
      routes(this->options.planned != nullptr
                 ? RouteTable(this->options.planned->routes, this->cluster)
                 : RouteTable(this->cluster, rules().network)),
      meter(cluster.links.size(), observer),
      network(make_network({this->cluster, routes, clock, meter, observer.packet_record(),
                            has_changing_link(cluster) ? &changes : nullptr},
                           rules(), network_shortcuts(this->options.fast_paths))),
      wants_plan_steps(observer.wants_plan_steps()),
      observer_(observer) {}

void Context::report_progress() {
  work_ = 0;
  if (options.progress) {
    options.progress(present, counters.nodes);
  }
}

}  // namespace rankcast::engine
