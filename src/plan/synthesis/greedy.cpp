#include "plan/synthesis/greedy.h"

#include <algorithm>

#include "base/random.h"
#include "plan/synthesis/matching.h"
#include "plan/synthesis/routing.h"
#include "plan/synthesis/timetable.h"

namespace rankcast::synthesis {
namespace {

/// The transfers to spend on repeated attempts at one number of chunks: about 50 ms.
constexpr double attempt_budget = 2e5;
/// More chunks are tried while a plan stays below this many transfers.
constexpr double chunk_budget = 7e4;
/// Up to these a second plan is quick to simulate.
constexpr std::uint32_t few_ranks = 64;

double transfers_of(const Problem& problem, std::uint32_t chunks) {
  return static_cast<double>(chunks) * problem.shards() * (problem.ranks() - 1);
}

Timetable best_matching(const Problem& problem, const std::shared_ptr<const HopGraph>& graph,
                        std::uint32_t chunks, double budget) {
  const bool repeats = transfers_of(problem, chunks) <= attempt_budget;
  const auto attempts = static_cast<int>(
      std::clamp(budget / (transfers_of(problem, chunks) + 1), repeats ? 2.0 : 1.0, 96.0));
  const bool latency_matters = std::ranges::any_of(graph->hops(), [&](const Hop& hop) {
    return hop.latency * 8 >
           transfer_time(problem.size / (chunks * problem.shards()), hop.bandwidth);
  });
  Timetable best{.finish = Time::max()};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const MatchingStyle style{.lockstep = (attempt % 2 == 0) != latency_matters,
                              .shuffles_receivers = attempt % 4 >= 2,
                              .has_rivals = repeats,
                              .seed = keyed_random(problem.seed, attempt)};
    if (Timetable found = match_in_time(problem, graph, chunks, style);
        found.finish < best.finish) {
      best = std::move(found);
    }
  }
  return best;
}

Timetable best_exchange(const Problem& problem, const std::shared_ptr<const HopGraph>& graph,
                        std::uint32_t chunks) {
  const RoutingTask task{problem, graph, chunks};
  Timetable best{.finish = Time::max()};
  for (const double haste : {0.5, 20.0}) {
    std::vector<ChunkRoute> routes = balance_routes(task, haste);
    double transfers = 0;
    for (const ChunkRoute& route : routes) {
      transfers += static_cast<double>(route.hops.size());
    }
    check_transfers(problem, transfers);
    if (Timetable found = order_symmetric_routes(task, std::move(routes), false);
        found.finish < best.finish) {
      best = std::move(found);
    }
  }
  return best;
}

Design design_greedily(const Problem& problem, const std::shared_ptr<const HopGraph>& graph,
                       std::uint32_t chunks, double budget) {
  Design design{chunks};
  if (reduces(problem.collective)) {
    design.reduction =
        best_matching(problem, std::make_shared<HopGraph>(graph->reversed()), chunks, budget);
  }
  if (problem.collective == Collective::alltoall) {
    design.spreading = best_exchange(problem, graph, chunks);
  } else if (spreads(problem.collective)) {
    design.spreading = best_matching(problem, graph, chunks, budget);
  }
  return design;
}

}  // namespace

bool greedy_implements(Collective collective) {
  return reduces(collective) || collective == Collective::all_gather ||
         collective == Collective::alltoall || collective == Collective::broadcast;
}

void synthesize_greedy(const Problem& problem) {
  const bool exchange = problem.collective == Collective::alltoall;
  const double phases = problem.collective == Collective::all_reduce ? 2 : 1;
  check_transfers(problem, phases * transfers_of(problem, problem.chunks.value_or(1)));
  const Density density =
      exchange || problem.ranks() <= 32 ? Density::every_pair : Density::sampled;
  const auto graph =
      std::make_shared<const HopGraph>(problem.cluster, find_hops(problem.cluster, density));

  const double budget = problem.chunks ? attempt_budget : attempt_budget / 8;
  Design best = design_greedily(problem, graph, problem.chunks.value_or(1), budget);
  // The search sees only links. Where blocks cost time, finer chunks may lose all that they gain.
  const bool offers_coarsest = problem.most_blocks > 0 && problem.ranks() <= few_ranks;
  const std::uint32_t fewest = best.chunks_per_shard;
  if (offers_coarsest) {
    offer_design(problem, best, "greedy");
  }
  const std::uint32_t most_chunks = has_root(problem.collective) ? 128 : exchange ? 4 : 16;
  for (std::uint32_t chunks = 2; !problem.chunks && chunks <= most_chunks &&
                                 transfers_of(problem, chunks) <= chunk_budget / (exchange ? 8 : 1);
       chunks *= 2) {
    // More chunks make a longer plan, so they must earn their place.
    if (Design finer = design_greedily(problem, graph, chunks, budget);
        finer.estimate(problem) < scaled(best.estimate(problem), 0.99)) {
      best = std::move(finer);
    }
  }
  if (!offers_coarsest || best.chunks_per_shard != fewest) {
    offer_design(problem, best, "greedy");
  }
}

}  // namespace rankcast::synthesis
