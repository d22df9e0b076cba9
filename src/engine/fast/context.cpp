#include "engine/fast/context.h"

#include <utility>

namespace rankcast::engine {

Context::Context(const Cluster& cluster, Observer& observer, EngineOptions options)
    : cluster(cluster),
      options(std::move(options)),
      router(cluster),
      routes(cluster, rules().network),
      meter(cluster.links.size(), observer),
      network(make_network({cluster, routes, clock, meter}, rules(),
                           this->options.fast_paths.propagate_rates)),
      wants_plan_steps(observer.wants_plan_steps()),
      observer_(observer) {}

void Context::report_progress() {
  work_ = 0;
  if (options.progress) {
    options.progress(present, counters.nodes);
  }
}

}  // namespace rankcast::engine
