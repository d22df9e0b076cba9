#include "compat/astra/apply_system.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rankcast::astra {
namespace {

collectives::LevelAlgorithm level_algorithm(const Implementation& implementation) {
  using collectives::Method;
  constexpr std::array<Method, 4> methods{Method::ring, Method::direct, Method::halving_doubling,
                                          Method::tree};
  return {methods[static_cast<std::size_t>(implementation.algorithm)], implementation.window};
}

}  // namespace

void apply_figures(const System& system, Cluster& cluster) {
  if (system.peak_teraflops > 0) {
    cluster.gpu_model.peak_flops = system.peak_teraflops * 1e12;
  }
  if (system.memory_gb_per_second > 0) {
    cluster.gpu_model.memory_bandwidth = Rate(std::llround(system.memory_gb_per_second * 1e9));
    // A reduction reads two values and writes one.
    cluster.costs.reduce_rate = cluster.gpu_model.memory_bandwidth / 3;
  }
  if (system.endpoint_delay_ns) {
    cluster.costs.message_latency = nanoseconds(*system.endpoint_delay_ns);
  }
}

void check_algorithms(const System& system, const Cluster& cluster) {
  for (const auto& [collective, setting] : system.collectives) {
    // One name is a flat algorithm, except where the file was written for these very dimensions.
    if ((cluster.from_astra && !cluster.grid.empty()) || setting.by_dimension.size() > 1) {
      check_dimensions(setting, std::max<std::size_t>(cluster.dimensions.size(), 1));
    }
  }
}

std::map<Collective, collectives::Algorithm> algorithms_of(const System& system) {
  std::map<Collective, collectives::Algorithm> algorithms;
  for (const auto& [collective, setting] : system.collectives) {
    const std::vector<Implementation>& list = setting.by_dimension;
    if (list.empty()) {
      continue;
    }
    collectives::Algorithm& algorithm = algorithms[collective];
    algorithm.levels.clear();
    for (const Implementation& implementation : list) {
      algorithm.levels.push_back(level_algorithm(implementation));
      if (implementation.spans_all) {
        break;
      }
    }
    algorithm.hierarchical = algorithm.levels.size() > 1;
    algorithm.scatter_between_levels = system.local_bandwidth_aware || !algorithm.hierarchical;
  }
  // The file cannot name an algorithm for these, and a study of rings expects rings.
  if (const auto all_reduce = algorithms.find(Collective::all_reduce);
      all_reduce != algorithms.end() && !all_reduce->second.hierarchical &&
      all_reduce->second.levels.front().method == collectives::Method::ring) {
    algorithms.emplace(Collective::broadcast, all_reduce->second);
    algorithms.emplace(Collective::reduce, all_reduce->second);
  }
  return algorithms;
}

}  // namespace rankcast::astra
