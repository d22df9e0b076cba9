#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "api/advise/proposals.h"
#include "base/text.h"
#include "cluster/router.h"

namespace rankcast::advice {
namespace {

/// The spec with one of its options set anew.
std::string spec_with(const std::string& spec, const std::string& name, const std::string& value) {
  const std::string item = name + "=" + value;
  for (const char before : {':', ','}) {
    if (const std::size_t at = spec.find(before + name + "="); at != std::string::npos) {
      const std::size_t end = std::min(spec.find(',', at + 1), spec.size());
      return spec.substr(0, at + 1) + item + spec.substr(end);
    }
  }
  return spec + (spec.find(':') == std::string::npos ? ":" : ",") + item;
}

/// Twice the cable by which the first GPU's traffic enters the network, in Gb/s. Links hold what
/// is left after their efficiency, so rounding up finds the figure of the data sheet again.
double doubled_gigabits(const Cluster& cluster) {
  Route route;
  Router(cluster).unicast(GpuId(0), GpuId(cluster.gpus.size() - 1), 0, route);
  double slowest = 0;
  for (const LinkId id : route.links) {
    const Link& link = cluster.links[id.index()];
    const double gigabits = static_cast<double>(link.bandwidth.count()) * 8e-9 / link.cables;
    slowest = slowest == 0 ? gigabits : std::min(slowest, gigabits);
  }
  const double unit = std::pow(10.0, std::floor(std::log10(std::max(slowest, 1.0))));
  return 2 * unit * std::ceil(slowest / unit - 1e-9);
}

void propose_clusters(const std::string& spec, const Cluster& cluster,
                      std::vector<Proposal>& proposals) {
  const auto add = [&](const std::string& change, const std::string& name,
                       const std::string& value) {
    proposals.push_back({name, change, {}, {"--cluster", spec_with(spec, name, value)}});
  };
  if (const double gigabits = doubled_gigabits(cluster); gigabits > 0) {
    add(fmt::format("Use network links of {:g} Gb/s", gigabits), "bandwidth",
        fmt::format("{:g}Gb/s", gigabits));
  }
  if (spec.find("oversubscription=") != std::string::npos) {
    add("Do not oversubscribe the network", "oversubscription", "1");
  }
  if (spec.find("nics=") != std::string::npos) {
    add("Give each GPU a network card", "nics",
        std::to_string(std::ranges::count(cluster.gpus, cluster.gpus.front().node, &Gpu::node)));
  }
  if (cluster.routing == Routing::ecmp) {
    add("Spray packets over all equal paths", "routing", "spray");
  }
}

void propose_algorithms(const RunOptions& options, const RunResult& result,
                        std::vector<Proposal>& proposals) {
  const auto runs = [&](std::string_view collective) {
    return std::ranges::count(result.plans, collective, &UsedPlan::collective) > 0;
  };
  for (const auto& [name, applies] : {std::pair("hierarchical", !result.plans.empty()),
                                      {"ring", runs("all_reduce") && !runs("alltoall")},
                                      {"tree", runs("all_reduce") && !runs("alltoall")}}) {
    if (applies && options.algorithm != name) {
      proposals.push_back(
          {"algorithm", fmt::format("Use the {} algorithm", name), {}, {"--algorithm", name}});
    }
  }
}

}  // namespace

std::vector<Proposal> propose_for_network(const RunOptions& options, const RunResult& result,
                                          const Cluster& cluster) {
  const CriticalPath& path = result.analysis.critical_path;
  std::vector<Proposal> proposals;
  if (path.collective_ns + path.p2p_ns < 0.01 * result.finish_ns &&
      std::ranges::none_of(
          result.analysis.collective_types,
          [&](const CollectiveTotal& total) { return matters(result, total.role); })) {
    return proposals;
  }
  propose_algorithms(options, result, proposals);
  // A cluster that was described in place has no options to set.
  if (const std::string& spec = options.cluster.spec(); !trim(spec).starts_with('{')) {
    propose_clusters(spec.empty() ? cluster.name : spec, cluster, proposals);
  }
  return proposals;
}

}  // namespace rankcast::advice
