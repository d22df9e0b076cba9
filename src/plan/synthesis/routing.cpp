#include "plan/synthesis/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <queue>
#include <span>
#include <utility>

#include "base/random.h"
#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

constexpr std::uint32_t no_hop = 0xffff'ffff;
constexpr double endless = std::numeric_limits<double>::infinity();
/// The hops that the searches may look at, in all. About a second.
constexpr double search_budget = 6e7;

class Balancer {
 public:
  Balancer(const RoutingTask& task, double haste)
      : task_(task),
        graph_(*task.graph),
        haste_(haste),
        usages_(list_usages(graph_, task.bytes())),
        loads_(graph_.size() + graph_.cluster().links.size()) {
    for (const Hop& hop : graph_.hops()) {
      durations_.push_back(static_cast<double>(duration_of(hop, task.bytes()).count()));
    }
    least_scale_ = durations_.empty() ? 1 : std::ranges::min(durations_);
    scale_ = least_scale_;
    list_chunks();
  }

  std::vector<ChunkRoute> run() {
    // One search can serve several destinations of a source, where there is no time for one each.
    const std::size_t each = routes_.size() / sources_;
    const double search = graph_.size() * (task_.exchanges() ? 1.0 : graph_.ranks());
    const double passes = search_budget / (search * static_cast<double>(routes_.size()) + 1);
    const int rounds = static_cast<int>(std::clamp(passes, 2.0, 8.0));
    const auto group = static_cast<std::size_t>(task_.exchanges() ? rounds / passes : 0) + 1;
    for (int round = 0; round < rounds; ++round) {
      scale_ = std::max(least_scale_, std::ranges::max(loads_));
      for (std::size_t first = 0; first < each; first += group) {
        task_.problem.report(
            (round + static_cast<double>(first) / static_cast<double>(each)) / rounds,
            "routing chunks");
        for (std::size_t source = 0; source < sources_; ++source) {
          reroute(std::span(routes_).subspan(source * each + first, std::min(group, each - first)));
        }
      }
    }
    return std::move(routes_);
  }

 private:
  void list_chunks() {
    const std::uint32_t ranks = graph_.ranks();
    const std::uint32_t shard = task_.chunks_per_shard;
    Random random(task_.problem.seed);
    for (std::uint32_t source = 0; source < ranks; ++source) {
      if (!task_.images.empty() && task_.images[source].empty()) {
        continue;
      }
      ++sources_;
      const std::size_t first = routes_.size();
      const std::uint32_t count = shard * (task_.exchanges() ? ranks : 1);
      for (std::uint32_t chunk = source * count; chunk < (source + 1) * count; ++chunk) {
        if (!task_.exchanges() || task_.destination_of(chunk) != source) {
          routes_.push_back({chunk});
        }
      }
      auto added = std::span(routes_).subspan(first);
      random.shuffle(added);
    }
  }

  void load(std::uint32_t source, std::uint32_t hop, double change) {
    task_.for_each_image(source, hop, [&](std::uint32_t image) {
      for (const Usage& usage : usages_[image]) {
        scale_ = std::max(scale_, loads_[usage.resource] += change * usage.picoseconds);
      }
    });
  }

  /// The rise of the sum of (load / highest load)^6, plus the weighted time.
  [[nodiscard]] double cost(std::uint32_t hop) const {
    const double unit = 1 / scale_;
    const auto penalty = [&](double load) {
      const double cube = load * unit * load * unit * load * unit;
      return cube * cube;
    };
    double total = haste_ * durations_[hop] * unit;
    for (const Usage& usage : usages_[hop]) {
      total +=
          penalty(loads_[usage.resource] + usage.picoseconds) - penalty(loads_[usage.resource]);
    }
    const bool is_open = loads_[hop] > 0.5;
    const bool unwanted =
        task_.preference == (is_open ? Preference::many_connections : Preference::few_connections);
    return unwanted ? total * 1.25 : total;
  }

  void reroute(std::span<ChunkRoute> routes) {
    const std::uint32_t source = task_.source_of(routes.front().chunk);
    for (ChunkRoute& route : routes) {
      for (const std::uint32_t hop : std::exchange(route.hops, {})) {
        load(source, hop, -1);
      }
    }
    if (!task_.exchanges()) {
      grow_tree(source, routes.front());
      return;
    }
    find_paths(source, routes.size() == 1 ? task_.destination_of(routes.front().chunk) : no_hop);
    for (ChunkRoute& route : routes) {
      for (std::uint32_t at = task_.destination_of(route.chunk); at != source;) {
        if (reached_by_[at] == no_hop) {
          refuse_unreachable(source, at);
        }
        route.hops.push_back(reached_by_[at]);
        load(source, reached_by_[at], 1);
        at = graph_[reached_by_[at]].from;
      }
      std::ranges::reverse(route.hops);
    }
  }

  void find_paths(std::uint32_t source, std::uint32_t goal) {
    using Entry = std::pair<double, std::uint32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    distances_.assign(graph_.ranks(), endless);
    reached_by_.assign(graph_.ranks(), no_hop);
    queue.emplace(distances_[source] = 0, source);
    while (!queue.empty() && queue.top().second != goal) {
      const auto [distance, rank] = queue.top();
      queue.pop();
      for (const std::uint32_t hop :
           distance > distances_[rank] ? std::span<const std::uint32_t>() : graph_.leaving(rank)) {
        const std::uint32_t to = graph_[hop].to;
        if (distance >= distances_[to] || !task_.may_take(source, hop)) {
          continue;
        }
        if (const double further = distance + cost(hop); further < distances_[to]) {
          reached_by_[to] = hop;
          queue.emplace(distances_[to] = further, to);
        }
      }
    }
  }

  /// Adds the cheapest hop to a new rank, again and again. Each raises the cost of its own links.
  void grow_tree(std::uint32_t source, ChunkRoute& route) {
    std::vector<double>& arrivals = distances_;
    arrivals.assign(graph_.ranks(), endless);
    arrivals[source] = 0;
    std::vector<std::uint32_t> frontier;
    for (std::uint32_t latest = source; route.hops.size() + 1 < graph_.ranks();) {
      std::ranges::copy_if(graph_.leaving(latest), std::back_inserter(frontier),
                           [&](std::uint32_t hop) { return task_.may_take(source, hop); });
      std::erase_if(frontier,
                    [&](std::uint32_t hop) { return arrivals[graph_[hop].to] < endless; });
      std::pair best(endless, no_hop);
      for (const std::uint32_t hop : frontier) {
        best = std::min(best, {cost(hop) + haste_ * arrivals[graph_[hop].from] / scale_, hop});
      }
      if (frontier.empty()) {
        refuse_unreachable(source, std::ranges::find(arrivals, endless) - arrivals.begin());
      }
      latest = graph_[best.second].to;
      arrivals[latest] = arrivals[graph_[best.second].from] + durations_[best.second];
      route.hops.push_back(best.second);
      load(source, best.second, 1);
    }
  }

  [[noreturn]] void refuse_unreachable(std::uint32_t source, std::uint32_t rank) const {
    refuse(graph_.cluster().name,
           fmt::format("the links that are allowed do not join rank {} to rank {}", source, rank),
           "allow more links in the sketch");
  }

  const RoutingTask& task_;
  const HopGraph& graph_;
  double haste_;
  std::vector<std::vector<Usage>> usages_;
  std::vector<double> loads_;  ///< By resource.
  std::vector<double> durations_;
  double least_scale_ = 1;
  double scale_ = 1;
  std::size_t sources_ = 0;
  std::vector<ChunkRoute> routes_;  ///< Equally many for each source, side by side.
  std::vector<double> distances_;
  std::vector<std::uint32_t> reached_by_;
};

}  // namespace

Bytes RoutingTask::bytes() const {
  return Tiling(problem.size, std::int64_t{chunks_per_shard} * problem.ranks()).bytes;
}

std::vector<std::vector<Usage>> list_usages(const HopGraph& graph, Bytes bytes) {
  std::vector<std::vector<Usage>> usages(graph.size());
  for (std::uint32_t hop = 0; hop < graph.size(); ++hop) {
    usages[hop].push_back({hop, static_cast<double>(interval_of(graph[hop], bytes).count())});
    for (const LinkId link : graph[hop].shared) {
      usages[hop].push_back(
          {graph.size() + link.index(),
           static_cast<double>(transfer_time(bytes, graph.capacity(link)).count())});
    }
  }
  return usages;
}

std::vector<ChunkRoute> balance_routes(const RoutingTask& task, double haste) {
  return task.graph->ranks() < 2 ? std::vector<ChunkRoute>() : Balancer(task, haste).run();
}

Timetable order_symmetric_routes(const RoutingTask& task, std::vector<ChunkRoute> routes,
                                 bool own_chunks_first) {
  if (!task.images.empty()) {
    for (const ChunkRoute& route : std::exchange(routes, {})) {
      const std::uint32_t source = task.source_of(route.chunk);
      for (const Symmetry& image : task.images[source]) {
        const std::uint32_t shard = task.exchanges()
                                        ? image.ranks[source] * task.problem.ranks() +
                                              image.ranks[task.destination_of(route.chunk)]
                                        : image.ranks[source];
        routes.push_back({shard * task.chunks_per_shard + route.chunk % task.chunks_per_shard});
        for (const std::uint32_t hop : route.hops) {
          routes.back().hops.push_back(image.hops[hop]);
        }
      }
    }
  }
  Timetable best = order_routes(task.graph, routes, task.bytes(), {1, own_chunks_first});
  const std::int64_t fit = runtime_messaging.message_bytes.count() / task.bytes().count();
  for (const std::uint32_t batch : {4U, 64U}) {
    if (fit < std::min(batch / 2, 8U)) {
      break;
    }
    const OrderingStyle style{static_cast<std::uint32_t>(std::min<std::int64_t>(batch, fit)),
                              own_chunks_first};
    if (Timetable batched = order_routes(task.graph, routes, task.bytes(), style);
        batched.finish <= best.finish) {
      best = std::move(batched);
    }
  }
  return best;
}

}  // namespace rankcast::synthesis
