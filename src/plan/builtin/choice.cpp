#include "plan/builtin/choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/builtin/estimate.h"

namespace rankcast::collectives {
namespace {

constexpr std::uint32_t pipeline_slices = 8;

template <typename Option>
struct Rated {
  Option option;
  double seconds = unsuitable;
};

/// The first that is nearly as fast as any. Lists start with what suffers least from other
/// traffic.
template <typename Option>
Rated<Option> first_good(const std::vector<Rated<Option>>& candidates) {
  constexpr double tolerance = 1.02;
  const double least = std::ranges::min(candidates, {}, &Rated<Option>::seconds).seconds;
  return *std::ranges::find_if(
      candidates, [&](const auto& candidate) { return candidate.seconds <= least * tolerance; });
}

/// Rounds up to four significant bits, so that the tiles of several levels have a small multiple.
std::uint32_t round_tiles(double tiles) {
  // Chunks are counted in 32 bits.
  const auto count = static_cast<std::uint32_t>(std::ceil(std::clamp<double>(tiles, 1, 1 << 18)));
  const std::uint32_t step = std::max(std::bit_floor(count) / 8, 1U);
  return (count + step - 1) / step * step;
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

  /// A member has two connections of a rooted tree on each link, and the default paces them.
  [[nodiscard]] PlanSpec paced(PlanSpec spec) const {
    if (spec.levels.front().method == Method::tree && has_root(collective_) &&
        topology_.whole.wiring == Wiring::switched) {
      spec.connection_share = topology_.whole.lone_bandwidth / 2;
    }
    return spec;
  }

  /// Then no member can pass on a sum or a copy, and the straight way is the shortest.
  [[nodiscard]] bool has_block_for_each_pair() const {
    using enum Collective;
    return collective_ == alltoall || collective_ == gather || collective_ == scatter;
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

  /// Tiles are small, until filling the pipeline takes only a few percent of the time.
  [[nodiscard]] LevelSpec with_tiles(const LevelAlgorithm& algorithm, const Task& task) const {
    constexpr double tile_bytes = 64 * 1024;
    const Method method = algorithm.method;
    const bool chain = (method == Method::ring || method == Method::multi_ring) && task.size > 2 &&
                       (collective_ == Collective::broadcast || collective_ == Collective::reduce);
    double tiles = 1;
    if (method == Method::tree || chain) {
      tiles = std::min(task.bytes / tile_bytes, std::max(256.0, chain ? 16.0 * task.size : 0));
    } else if (method == Method::in_switch && collective_ == Collective::all_reduce) {
      tiles = std::min(task.bytes / task.size / tile_bytes, 32.0);
    }
    const bool moves_blocks = collective_ != Collective::barrier && !has_block_for_each_pair();
    return {.method = method,
            .window = algorithm.window,
            .tiles = round_tiles(tiles),
            .is_shuffled =
                method == Method::bruck && moves_blocks && task.reach.spread_bandwidth > Rate()};
  }

  /// A flat ring leaves each leaf once. Under other methods, several members share its uplinks.
  [[nodiscard]] Task as_met_by(Method method, Task task) const {
    if (task.size == layout_.span() && method != Method::ring && method != Method::multi_ring) {
      for (const LinkProfile& reach : topology_.dimensions) {
        task.reach.bandwidth = std::min(task.reach.bandwidth, reach.bandwidth);
      }
      if (topology_.dimensions.size() == 1 && !has_root(collective_)) {
        task.reach.bandwidth = std::min(task.reach.bandwidth, task.reach.far_bandwidth);
      }
    }
    return task;
  }

  [[nodiscard]] Rated<LevelSpec> best_on_level(const Task& task, bool must_scatter) const {
    using enum Method;
    std::vector<LevelAlgorithm> algorithms{
        {ring}, {multi_ring}, {halving_doubling}, {bruck}, {tree}};
    if (task.reach.spread_bandwidth > Rate()) {
      algorithms.insert(algorithms.begin(), {bruck});  // The others keep their lines together.
    }
    if (has_block_for_each_pair()) {
      algorithms = {{direct}};
    } else if (task.reach.fans_out || has_root(collective_)) {
      algorithms.push_back({direct});
    }
    if (collective_ == Collective::broadcast || collective_ == Collective::reduce) {
      for (const double rounds : {4, 3, 2}) {
        const auto radix =
            static_cast<std::uint32_t>(std::ceil(std::pow(task.size, 1 / rounds) - 1e-9));
        algorithms.push_back({halving_doubling, radix > 2 ? radix - 1 : 0});
      }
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
    const std::uint32_t rings = layout_.node_rings();
    const bool one_way_out = topology_.dimensions.size() > 1 && !topology_.dimensions[1].own_links;
    if (rings < 2 || one_way_out || topology_.first_hop <= task.reach.bandwidth ||
        !implements(Method::multi_ring, collective_)) {
      return {};
    }
    PlanSpec spec = flat(level);
    spec.connection_share = topology_.first_hop / rings;
    task.reach.bandwidth = std::min(task.reach.bandwidth * rings, topology_.first_hop);
    return {spec, estimate(task, {Method::ring, 0, level.tiles})};
  }

  PlanSpec best() {
    const auto level = best_on_level(whole_task(), false);
    const bool by_levels = topology_.dimensions.size() > 1;
    // On a mesh, an exchange by levels loads the links as one among all does, with fewer messages.
    const bool is_mesh =
        std::ranges::count(topology_.dimensions, Wiring::line, &LinkProfile::wiring) > 0;
    if (has_block_for_each_pair() && (has_root(collective_) || !is_mesh)) {
      return flat(level.option);
    }
    std::vector<Rated<PlanSpec>> candidates;
    if (by_levels) {
      candidates.push_back(hierarchical({.hierarchical = true}));
      if (is_lattice() || topology_.dimensions[1].own_links) {
        candidates.push_back(
            hierarchical({.hierarchical = true,
                          .overlap = is_lattice() ? Overlap::rotated : Overlap::pipelined}));
      }
    }
    if (!by_levels || (collective_ != Collective::alltoall &&
                       std::ranges::all_of(topology_.dimensions, [](const LinkProfile& reach) {
                         return reach.wiring == Wiring::switched;
                       }))) {
      candidates.push_back({paced(flat(level.option)), level.seconds});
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
  LevelSpec level{Method::direct};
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
