#include "plan/builtin/choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "plan/builtin/estimate.h"

namespace rankcast::collectives {
namespace {

// These bound the cost of simulating a default. Each has an alternative beyond it.
constexpr std::uint32_t most_for_direct = 64;
constexpr std::uint32_t most_for_full_mesh = 1024;
constexpr std::uint32_t most_for_pairwise = 2048;
constexpr std::uint32_t most_for_flat_alltoall = 256;
constexpr std::uint32_t most_for_ring_first = 256;
constexpr double most_multi_ring_messages = 1 << 18;
constexpr double most_direct_hops = 1 << 15;
constexpr std::uint32_t most_tiles_in_group = 1 << 19;

constexpr std::uint32_t default_window = 8;
constexpr std::uint32_t pipeline_slices = 8;

template <typename Option>
struct Rated {
  Option option;
  double seconds = unsuitable;
};

/// The first that is nearly as fast as any. Lists start with what is cheap to simulate, and with
/// what suffers least from other traffic.
template <typename Option>
Rated<Option> first_good(const std::vector<Rated<Option>>& candidates) {
  constexpr double tolerance = 1.02;
  const double least = std::ranges::min(candidates, {}, &Rated<Option>::seconds).seconds;
  return *std::ranges::find_if(
      candidates, [&](const auto& candidate) { return candidate.seconds <= least * tolerance; });
}

LevelSpec windowed_direct(const LinkProfile& reach, std::uint32_t size) {
  const auto most = reach.wiring == Wiring::full ? most_for_full_mesh : most_for_direct;
  return size <= most ? LevelSpec{Method::direct} : LevelSpec{Method::pairwise, default_window};
}

class Chooser {
 public:
  Chooser(const GroupTopology& topology, Collective collective, Bytes bytes, Warnings& warnings)
      : topology_(topology),
        layout_(topology.layout),
        collective_(collective),
        bytes_(static_cast<double>(bytes.count())),
        warnings_(warnings) {}

  PlanSpec choose(const Algorithm& algorithm) {
    const LevelAlgorithm& first = algorithm.levels.front();
    if (layout_.span() == 1 || collective_ == Collective::sendrecv) {
      return flat({Method::direct});
    }
    if (algorithm.hierarchical) {
      return hierarchical(algorithm).option;
    }
    if (first.method == Method::automatic) {
      return best();
    }
    if (const auto obstacle = obstacle_to(first.method, whole_task()); !obstacle.empty()) {
      // The default may vary with the size, and so add a few warnings, but each is true.
      PlanSpec fallback = best();
      warnings_.add(fmt::format("{}, so {} ran instead", obstacle, name_of(fallback)));
      return fallback;
    }
    if (first.method == Method::multi_ring && is_lattice()) {
      return hierarchical({{first}, true, true, Overlap::rotated}).option;
    }
    return flat(with_tiles(first, whole_task()));
  }

 private:
  [[nodiscard]] Task whole_task() const {
    return {collective_, layout_.span(), bytes_, topology_.whole};
  }

  [[nodiscard]] PlanSpec flat(const LevelSpec& level) const {
    return {.collective = collective_, .levels = {level}};
  }

  /// A mesh or a torus: several dimensions, each with links of its own from GPU to GPU.
  [[nodiscard]] bool is_lattice() const {
    return topology_.dimensions.size() > 1 &&
           std::ranges::all_of(topology_.dimensions, [&](const LinkProfile& reach) {
             return reach.wiring != Wiring::switched &&
                    reach.bandwidth == topology_.dimensions.front().bandwidth;
           });
  }

  /// Empty if there is none.
  [[nodiscard]] std::string obstacle_to(Method method, const Task& task) const {
    if (!implements(method, collective_)) {
      return fmt::format("the algorithm {} has no {}", name_of(method), name_of(collective_));
    }
    if (method == Method::in_switch && !task.reach.reduces) {
      return fmt::format("the members of a {} share no switch that reduces", name_of(collective_));
    }
    if (method == Method::merged_rings &&
        (layout_.dimensions.size() < 2 || task.size != layout_.span())) {
      return "merged-rings needs a whole group of several equal nodes";
    }
    return {};
  }

  /// More tiles are always faster in the model, so what limits them is the cost of simulation.
  [[nodiscard]] LevelSpec with_tiles(const LevelAlgorithm& algorithm, const Task& task) const {
    constexpr double least_tile_bytes = 64 * 1024;
    const Method method = algorithm.method;
    const bool chain = (method == Method::ring || method == Method::multi_ring) && task.size > 2 &&
                       (collective_ == Collective::broadcast || collective_ == Collective::reduce);
    double tiles = 1;
    if (method == Method::tree || chain) {
      tiles = std::min<double>(task.bytes / least_tile_bytes,
                               std::clamp(most_tiles_in_group / layout_.members, 4U, 256U));
    } else if (method == Method::in_switch && collective_ == Collective::all_reduce) {
      tiles = std::min<double>(task.bytes / task.size / least_tile_bytes,
                               task.size <= most_for_full_mesh / 8 ? 32 : 4);
    }
    return {method, algorithm.window,
            std::bit_floor(static_cast<std::uint32_t>(std::max(tiles, 1.0)))};
  }

  /// A flat ring leaves each leaf once. Under other methods, several members share its uplinks.
  [[nodiscard]] Task as_met_by(Method method, Task task) const {
    if (task.size == layout_.span() && method != Method::ring && method != Method::multi_ring) {
      for (const LinkProfile& reach : topology_.dimensions) {
        task.reach.bandwidth = std::min(task.reach.bandwidth, reach.bandwidth);
      }
    }
    return task;
  }

  /// Messages that share links are the slowest to simulate, and forwarded ones share many.
  [[nodiscard]] bool direct_is_cheap(const Task& task) const {
    const double hops = task.reach.wiring == Wiring::switched ? 1 : task.size;
    return task.reach.wiring == Wiring::full ||
           hops * task.size * layout_.members <= most_direct_hops;
  }

  [[nodiscard]] Rated<LevelSpec> best_on_level(const Task& task, bool must_scatter) const {
    using enum Method;
    std::vector<LevelAlgorithm> algorithms{{halving_doubling}, {bruck}, {tree}};
    algorithms.insert(task.size <= most_for_ring_first ? algorithms.begin() : algorithms.end(),
                      {{ring}, {multi_ring}});
    const LevelSpec straight = windowed_direct(task.reach, task.size);
    if (collective_ == Collective::gather || collective_ == Collective::scatter) {
      algorithms = {{direct}};
    } else if (collective_ == Collective::alltoall) {
      algorithms = {{bruck}, {ring}};
      if (task.size <= most_for_pairwise) {
        algorithms.insert(algorithms.begin(), {straight.method, straight.window});
      }
    } else if (straight.method == direct && direct_is_cheap(task)) {
      algorithms.push_back({direct});
    }
    std::vector<Rated<LevelSpec>> candidates;
    for (const auto& algorithm : algorithms) {
      if (implements(algorithm.method, must_scatter ? Collective::reduce_scatter : collective_)) {
        const LevelSpec spec = with_tiles(algorithm, task);
        candidates.push_back({spec, estimate(as_met_by(algorithm.method, task), spec)});
      }
    }
    return first_good(candidates);
  }

  Rated<LevelSpec> choose_on_level(const LevelAlgorithm& asked, const Task& task,
                                   bool should_scatter) {
    if (asked.method == Method::automatic) {
      return best_on_level(task, should_scatter);
    }
    const auto obstacle = obstacle_to(asked.method, task);
    if (obstacle.empty()) {
      return {with_tiles(asked, task)};
    }
    const auto fallback = best_on_level(task, should_scatter);
    warnings_.add(fmt::format("{}, so {} ran instead", obstacle, name_of(fallback.option.method)));
    return fallback;
  }

  Rated<PlanSpec> hierarchical(const Algorithm& algorithm) {
    const auto count = static_cast<std::uint32_t>(layout_.dimensions.size());
    PlanSpec spec{.collective = collective_, .levels = {}};
    if (count > 1 && collective_ != Collective::barrier) {
      spec.scatter_between_levels =
          algorithm.scatter_between_levels || collective_ != Collective::all_reduce;
      spec.overlap = algorithm.overlap;
    }
    const bool pipelined = spec.overlap == Overlap::pipelined;
    const bool rotated = spec.overlap == Overlap::rotated;
    spec.slices = pipelined ? pipeline_slices : (rotated ? count : 1);

    double bytes = bytes_ / spec.slices;
    double first = 0;
    double others = 0;
    for (std::uint32_t number = 0; number < count; ++number) {
      const Dimension& dimension = layout_.dimensions[number];
      const auto& asked =
          algorithm
              .levels[std::min<std::size_t>(dimension.of_cluster, algorithm.levels.size() - 1)];
      const bool splits = collective_ == Collective::all_reduce && spec.scatter_between_levels;
      Task task{collective_, dimension.size, rotated ? bytes_ / count : bytes,
                topology_.dimensions[number]};
      const auto level =
          choose_on_level(asked, task, splits && (rotated || number + 1 < count)).option;
      spec.levels.push_back(level);
      task.bytes = bytes;
      (number == 0 ? first : others) += estimate(task, level);
      if (collective_ == Collective::all_gather || collective_ == Collective::reduce_scatter ||
          (splits && implements(level.method, Collective::reduce_scatter))) {
        bytes /= dimension.size;
      }
    }
    return {spec, first + others + (pipelined ? (spec.slices - 1) * std::max(first, others) : 0)};
  }

  /// The rings share the links inside a node, and each has its own way out.
  [[nodiscard]] Rated<PlanSpec> rings_through_nodes() const {
    Task task = whole_task();
    const LevelSpec level = with_tiles({Method::multi_ring}, task);
    const double rings = layout_.node_rings();
    const double passes = has_root(collective_) ? level.tiles : task.size;
    const bool one_way_out = topology_.dimensions.size() > 1 && !topology_.dimensions[1].own_links;
    if (rings < 2 || one_way_out || topology_.first_hop <= task.reach.bandwidth ||
        !implements(Method::multi_ring, collective_) ||
        rings * task.size * passes > most_multi_ring_messages) {
      return {};
    }
    task.reach.bandwidth =
        std::min(task.reach.bandwidth * layout_.node_rings(), topology_.first_hop);
    return {flat(level), estimate(task, {Method::ring, 0, level.tiles})};
  }

  PlanSpec best() {
    const auto level = best_on_level(whole_task(), false);
    const bool by_levels = topology_.dimensions.size() > 1;
    if (collective_ == Collective::gather || collective_ == Collective::scatter) {
      return flat(level.option);
    }
    if (collective_ == Collective::alltoall && by_levels &&
        layout_.span() <= most_for_flat_alltoall) {
      // A window would send to one part of the cluster at a time, and leave other links idle.
      const bool gains_by_spreading = topology_.dimensions.back().spread_bandwidth > Rate();
      return flat(gains_by_spreading ? LevelSpec{Method::direct}
                                     : windowed_direct({}, layout_.span()));
    }
    std::vector<Rated<PlanSpec>> candidates;
    if (by_levels) {
      candidates.push_back(hierarchical({.hierarchical = true}));
      const bool slices_are_cheap =
          collective_ != Collective::alltoall || layout_.span() <= most_for_full_mesh;
      if (slices_are_cheap && (is_lattice() || topology_.dimensions[1].own_links)) {
        candidates.push_back(
            hierarchical({.hierarchical = true,
                          .overlap = is_lattice() ? Overlap::rotated : Overlap::pipelined}));
      }
    }
    if (!by_levels || (collective_ != Collective::alltoall &&
                       std::ranges::all_of(topology_.dimensions, [](const LinkProfile& reach) {
                         return reach.wiring == Wiring::switched;
                       }))) {
      candidates.push_back({flat(level.option), level.seconds});
    }
    candidates.push_back(rings_through_nodes());
    return first_good(candidates).option;
  }

  const GroupTopology& topology_;
  const GroupLayout& layout_;
  Collective collective_;
  double bytes_;
  Warnings& warnings_;
};

}  // namespace

PlanSpec choose_spec(const GroupTopology& topology, const Algorithm& algorithm,
                     Collective collective, Bytes whole_buffer, Warnings& warnings) {
  return Chooser(topology, collective, whole_buffer, warnings).choose(algorithm);
}

PlanSpec choose_uneven_spec(const GroupTopology& topology, const Algorithm& algorithm,
                            Warnings& warnings) {
  LevelSpec level = windowed_direct(topology.whole, topology.layout.span());
  const LevelAlgorithm& asked = algorithm.levels.front();
  const bool straight = asked.method == Method::direct || asked.method == Method::pairwise;
  if (straight) {
    level = {asked.method, asked.window};
  }
  if ((algorithm.hierarchical && topology.dimensions.size() > 1) ||
      (!straight && asked.method != Method::automatic)) {
    warnings.add(
        fmt::format("the algorithm {} has no alltoall with uneven sizes, so {} ran instead",
                    name_of(algorithm), name_of(level.method)));
  }
  return {.collective = Collective::alltoall, .levels = {level}};
}

}  // namespace rankcast::collectives
