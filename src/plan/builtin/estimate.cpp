#include "plan/builtin/estimate.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rankcast::collectives {
namespace {

/// The time of a collective is `latencies` x latency + `buffers` x bytes / bandwidth.
struct Terms {
  double latencies = unsuitable;
  double buffers = 0;

  [[nodiscard]] Terms twice() const { return {2 * latencies, 2 * buffers}; }
};

bool moves_whole_buffer(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce;
}

Terms ring_terms(const Task& task, const LevelSpec& spec) {
  const double n = task.size;
  const double rings = spec.method == Method::multi_ring && n > 2 ? 2 : 1;
  if (rings > 1 && task.reach.wiring != Wiring::ring && task.reach.wiring != Wiring::full) {
    return {};
  }
  // On a line, one hop runs all the way back.
  const double hops = (n - 1) * (task.reach.wiring == Wiring::line ? 2 : 1);
  if (moves_whole_buffer(task.collective)) {
    return {hops, (spec.tiles + n - 2) / spec.tiles / rings};
  }
  const Terms pass{hops, (n - 1) / (task.collective == Collective::alltoall ? 2 : n) / rings};
  return task.collective == Collective::all_reduce ? pass.twice() : pass;
}

Terms direct_terms(const Task& task, const LevelSpec& spec) {
  const double n = task.size;
  const double rounds = spec.window == 0 ? 1 : std::ceil((n - 1) / spec.window);
  // The blocks that cross the busiest link.
  const bool rooted = has_root(task.collective);
  Terms pass{rounds, n - 1};
  if (task.reach.wiring == Wiring::full) {
    pass = {rounds, rounds};
  } else if (task.reach.wiring == Wiring::ring) {
    pass = {rounds * n / 2, rooted ? n / 2 : n * (n + 2) / 8};
  } else if (task.reach.wiring == Wiring::line) {
    pass = {rounds * (n - 1), rooted ? n - 1 : n * n / 4};
  }
  pass.buffers /= moves_whole_buffer(task.collective) ? 1 : n;
  return task.collective == Collective::all_reduce ? pass.twice() : pass;
}

Terms logarithmic_terms(const Task& task, const LevelSpec& spec) {
  const double n = task.size;
  const double rounds = std::bit_width(task.size - 1);
  const bool all_reduce = task.collective == Collective::all_reduce;
  if (spec.method == Method::tree) {
    const double hops = all_reduce ? 2 * rounds : rounds + 1;
    // Over an odd number of vertices, one has children in both trees.
    const double buffers = all_reduce ? 2 + task.size % 2 / 2.0 : 1;
    return {hops, buffers + hops / spec.tiles};
  }
  if (moves_whole_buffer(task.collective)) {
    // A binomial tree, whose root feeds up to a window of children in each round.
    const double children = std::max(spec.window, 1U);
    Terms tree{0, 0};
    for (double reached = 1; reached < n; reached *= children + 1) {
      tree = {tree.latencies + 1, tree.buffers + std::min(children, std::ceil(n / reached) - 1)};
    }
    return tree;
  }
  if (task.collective == Collective::alltoall) {
    return {rounds, rounds / 2};
  }
  if (spec.method == Method::halving_doubling && !has_root(task.collective) &&
      !std::has_single_bit(task.size)) {
    return {};  // Bruck's is always better.
  }
  const Terms pass{rounds, (n - 1) / n};
  return all_reduce ? pass.twice() : pass;
}

Terms terms_of(const Task& task, const LevelSpec& spec) {
  switch (spec.method) {
    case Method::ring:
    case Method::multi_ring:
      return ring_terms(task, spec);
    case Method::direct:
    case Method::pairwise:
      return direct_terms(task, spec);
    case Method::in_switch:
    case Method::merged_rings:
      return {};
    default:
      const bool forwards = task.reach.wiring == Wiring::ring || task.reach.wiring == Wiring::line;
      return forwards ? Terms{} : logarithmic_terms(task, spec);
  }
}

}  // namespace

double estimate(const Task& task, const LevelSpec& spec) {
  const Terms terms = terms_of(task, spec);
  if (terms.latencies == unsuitable) {
    return unsuitable;
  }
  const bool spreads =
      spec.method == Method::direct && spec.window == 0 && !has_root(task.collective);
  // Shuffled lines spread by chance, so some meet on a link.
  const Rate spread = spec.is_shuffled ? task.reach.spread_bandwidth / 3 * 2 : Rate();
  const Rate bandwidth =
      std::max(task.reach.bandwidth, spreads ? task.reach.spread_bandwidth : spread);
  return terms.latencies * to_seconds(task.reach.latency) +
         terms.buffers * task.bytes / static_cast<double>(bandwidth.count());
}

}  // namespace rankcast::collectives
