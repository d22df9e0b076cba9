#include "plan/synthesis/route_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plan/synthesis/milp.h"
#include "plan/synthesis/traffic.h"

namespace rankcast::synthesis {
namespace {

constexpr std::size_t most_variables = 30'000;
/// The weight of the secondary aims, against 1 for the busiest link's load.
constexpr double tie_weight = 0.01;

/// The fewest hops from `origin` to each rank, or with `backwards` from each rank to it.
std::vector<std::uint32_t> hop_counts(const RoutingTask& task, std::uint32_t source,
                                      std::uint32_t origin, bool backwards) {
  const HopGraph& graph = *task.graph;
  std::vector<std::uint32_t> counts(graph.ranks(), graph.ranks());
  std::vector<std::uint32_t> queue{origin};
  counts[origin] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::uint32_t rank = queue[next];
    for (const std::uint32_t hop : backwards ? graph.entering(rank) : graph.leaving(rank)) {
      const std::uint32_t other = backwards ? graph[hop].from : graph[hop].to;
      if (counts[other] == graph.ranks() && task.may_take(source, hop)) {
        counts[other] = counts[rank] + 1;
        queue.push_back(other);
      }
    }
  }
  return counts;
}

/// A binary variable says that a chunk takes a hop. The symmetric images of a chunk share its
/// variables. A tree may use only hops that follow the order in which its start reached the ranks,
/// which rules out cycles without the large constants of a formulation with times.
class RouteProgram {
 public:
  RouteProgram(const RoutingTask& task, std::span<const ChunkRoute> start)
      : task_(task),
        graph_(*task.graph),
        start_(start),
        usages_(list_usages(graph_, task.bytes())) {
    for (const ChunkRoute& route : start) {
      first_choice_.push_back(choices_.size());
      task.exchanges() ? add_path(route) : add_tree(route);
      if (too_large()) {
        return;
      }
    }
    first_choice_.push_back(choices_.size());
    add_loads();
    if (task.preference == Preference::few_connections ||
        task.preference == Preference::many_connections) {
      add_connections(task.preference == Preference::few_connections);
    }
  }

  [[nodiscard]] bool too_large() const { return choices_.size() > most_variables; }
  [[nodiscard]] const IntegerProgram& program() const { return program_; }

  [[nodiscard]] std::vector<ChunkRoute> routes_of(const std::vector<double>& values) const {
    std::vector<ChunkRoute> routes;
    for (std::size_t i = 0; i < start_.size(); ++i) {
      ChunkRoute& route = routes.emplace_back(ChunkRoute{start_[i].chunk});
      std::vector<bool> reached(graph_.ranks());
      std::vector<std::uint32_t> queue{task_.source_of(route.chunk)};
      reached[queue.front()] = true;
      for (std::size_t next = 0; next < queue.size(); ++next) {
        for (std::size_t choice = first_choice_[i]; choice < first_choice_[i + 1]; ++choice) {
          const Hop& hop = graph_[choices_[choice].hop];
          if (values[choice] > 0.5 && hop.from == queue[next] && !reached[hop.to]) {
            reached[hop.to] = true;
            queue.push_back(hop.to);
            route.hops.push_back(choices_[choice].hop);
          }
        }
      }
    }
    return routes;
  }

 private:
  /// Choice i is variable i.
  struct Choice {
    std::uint32_t source;
    std::uint32_t hop;
  };

  [[nodiscard]] double duration(std::uint32_t hop) const {
    return static_cast<double>(duration_of(graph_[hop], task_.bytes()).count());
  }

  /// `time` is what the hop adds to the chunk's travel; add_loads scales it.
  std::uint32_t add_choice(const ChunkRoute& route, std::uint32_t hop, double time) {
    choices_.push_back({task_.source_of(route.chunk), hop});
    const bool taken = std::ranges::find(route.hops, hop) != route.hops.end();
    return program_.add({.cost = time, .start = taken ? 1.0 : 0.0});
  }

  void add_tree(const ChunkRoute& route) {
    const std::uint32_t source = task_.source_of(route.chunk);
    std::vector<double> arrivals(graph_.ranks());
    for (const std::uint32_t hop : route.hops) {
      arrivals[graph_[hop].to] = arrivals[graph_[hop].from] + duration(hop);
    }
    for (std::uint32_t rank = 0; rank < graph_.ranks(); ++rank) {
      IntegerProgram::Constraint once{.least = 1, .most = 1};
      for (const std::uint32_t hop : graph_.entering(rank)) {
        const std::uint32_t from = graph_[hop].from;
        if (std::pair(arrivals[from], from) < std::pair(arrivals[rank], rank) &&
            task_.may_take(source, hop)) {
          once.terms.emplace_back(add_choice(route, hop, arrivals[from] + duration(hop)), 1);
        }
      }
      if (rank != source) {
        program_.constraints.push_back(std::move(once));
      }
    }
  }

  /// A path keeps to the fewest-hop paths and to its start, and leaves each rank at most once.
  void add_path(const ChunkRoute& route) {
    const std::uint32_t source = task_.source_of(route.chunk);
    const std::uint32_t destination = task_.destination_of(route.chunk);
    const auto before = hop_counts(task_, source, source, false);
    const auto after = hop_counts(task_, source, destination, true);
    std::map<std::uint32_t, IntegerProgram::Constraint> balances{{source, {{}, -1, -1}},
                                                                 {destination, {{}, 1, 1}}};
    std::map<std::uint32_t, IntegerProgram::Constraint> exits;
    for (std::uint32_t hop = 0; hop < graph_.size(); ++hop) {
      const Hop& ends = graph_[hop];
      if ((before[ends.from] + 1 + after[ends.to] == before[destination] &&
           task_.may_take(source, hop)) ||
          std::ranges::find(route.hops, hop) != route.hops.end()) {
        const std::uint32_t choice = add_choice(route, hop, duration(hop));
        balances[ends.from].terms.emplace_back(choice, -1);
        balances[ends.to].terms.emplace_back(choice, 1);
        exits[ends.from].terms.emplace_back(choice, 1);
        exits[ends.from].most = 1;
      }
    }
    for (auto* constraints : {&balances, &exits}) {
      for (auto& [rank, constraint] : *constraints) {
        program_.constraints.push_back(std::move(constraint));
      }
    }
  }

  /// Each resource's load as a sum over the choices.
  [[nodiscard]] std::vector<std::map<std::uint32_t, double>> loads_by_resource() const {
    std::vector<std::map<std::uint32_t, double>> loads(graph_.size() +
                                                       graph_.cluster().links.size());
    for (std::uint32_t choice = 0; choice < choices_.size(); ++choice) {
      task_.for_each_image(choices_[choice].source, choices_[choice].hop, [&](std::uint32_t hop) {
        for (const Usage& usage : usages_[hop]) {
          loads[usage.resource][choice] += usage.picoseconds;
        }
      });
    }
    return loads;
  }

  void add_loads() {
    const auto loads = loads_by_resource();
    double highest = 1;
    for (const auto& load : loads) {
      double total = 0;
      for (const auto& [choice, time] : load) {
        total += time * program_.variables[choice].start;
      }
      highest = std::max(highest, total);
    }
    double travel = 1;
    for (const IntegerProgram::Variable& variable : program_.variables) {
      travel += variable.cost * variable.start;
    }
    for (IntegerProgram::Variable& variable : program_.variables) {
      variable.cost *= 5 * tie_weight / travel;
    }

    const bool raises = task_.preference == Preference::raise_idlest_local_link;
    const bool lowers = task_.preference == Preference::lower_busiest_local_link;
    const std::uint32_t busiest = program_.add({1, 2, false});
    const std::uint32_t local = program_.add({raises ? -tie_weight : tie_weight, 2, false});
    // Symmetric resources have the same row.
    std::map<std::pair<std::uint32_t, std::map<std::uint32_t, double>>, bool> rows;
    const auto& gpus = graph_.cluster().gpus;
    for (std::uint32_t resource = 0; resource < loads.size(); ++resource) {
      rows[{busiest, loads[resource]}] = true;
      if ((raises || lowers) && resource < graph_.size() &&
          gpus[graph_[resource].from].node == gpus[graph_[resource].to].node) {
        rows[{local, loads[resource]}] = lowers;
      }
    }
    for (const auto& [row, is_ceiling] : rows) {
      IntegerProgram::Constraint constraint{
          {{row.first, -1}}, is_ceiling ? -no_bound : 0, is_ceiling ? 0 : no_bound};
      for (const auto& [choice, time] : row.second) {
        constraint.terms.emplace_back(choice, time / highest);
      }
      program_.constraints.push_back(std::move(constraint));
    }
  }

  /// Counts the connections in use, one variable for each set of symmetric hops.
  void add_connections(bool few) {
    std::map<std::uint32_t, std::vector<std::uint32_t>> choices_by_hop;
    for (std::uint32_t choice = 0; choice < choices_.size(); ++choice) {
      std::uint32_t lowest = choices_[choice].hop;
      task_.for_each_image(choices_[choice].source, choices_[choice].hop,
                           [&](std::uint32_t hop) { lowest = std::min(lowest, hop); });
      choices_by_hop[lowest].push_back(choice);
    }
    const double weight = tie_weight / static_cast<double>(choices_by_hop.size());
    for (const auto& [hop, choices] : choices_by_hop) {
      const bool taken = std::ranges::any_of(
          choices, [&](std::uint32_t choice) { return program_.variables[choice].start > 0; });
      const std::uint32_t open = program_.add({few ? weight : -weight, 1, few, taken ? 1.0 : 0.0});
      IntegerProgram::Constraint constraint{
          {{open, few ? -static_cast<double>(choices.size()) : -1}},
          few ? -no_bound : 0,
          few ? 0 : no_bound};
      for (const std::uint32_t choice : choices) {
        constraint.terms.emplace_back(choice, 1);
      }
      program_.constraints.push_back(std::move(constraint));
    }
  }

  const RoutingTask& task_;
  const HopGraph& graph_;
  std::span<const ChunkRoute> start_;
  std::vector<std::vector<Usage>> usages_;
  std::vector<Choice> choices_;
  std::vector<std::size_t> first_choice_;  ///< By route.
  IntegerProgram program_;
};

}  // namespace

std::vector<ChunkRoute> solve_routes(const RoutingTask& task, std::span<const ChunkRoute> start,
                                     double most_seconds, Warnings& warnings) {
  constexpr int most_nodes = 200;
  if (start.empty() || most_seconds <= 0) {
    return {};
  }
  const RouteProgram routing(task, start);
  if (routing.too_large()) {
    warnings.add(
        fmt::format("the routing program has more than {}, so the sketch keeps its greedy "
                    "routes; symmetry_offsets would shrink it",
                    counted(most_variables, "variable")));
    return {};
  }
  task.problem.report(0.5, "solving the routing program");
  const Solution solution = solve(routing.program(), most_nodes, most_seconds);
  if (solution.ran_out_of_time) {
    warnings.add("the solver stopped at --time-limit, so another run may give another plan");
  }
  return solution.values.empty() ? std::vector<ChunkRoute>() : routing.routes_of(solution.values);
}

}  // namespace rankcast::synthesis
