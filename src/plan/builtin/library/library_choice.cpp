#include "plan/builtin/library/library_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "cluster/builder.h"
#include "plan/builtin/choice.h"
#include "plan/builtin/library/library_tuning.h"

namespace rankcast::collectives {
namespace {

// These bound the cost of simulating a plan.
constexpr double most_chain_messages = 1 << 21;
constexpr double most_tree_tiles = 1 << 16;  ///< Of all members together.
constexpr double most_rail_tiles = 1 << 17;  ///< Likewise, and on all rails.
constexpr std::uint32_t most_merged_members = 2048;
constexpr std::uint32_t most_tree_nodes = 64;
constexpr std::uint32_t most_tree_members = 2048;
constexpr std::uint32_t most_rail_members = 4096;  ///< Members times rails.
constexpr std::uint32_t most_sends_at_once = 128;
constexpr std::uint32_t most_for_plain_sends = 2048;
constexpr std::uint32_t library_window = 8;

/// The largest power of two up to `wanted`, within 1 and `most`.
std::uint32_t pieces(double wanted, double most) {
  return std::bit_floor(static_cast<std::uint32_t>(std::max(1.0, std::min(wanted, most))));
}

class LibrarySpecs {
 public:
  LibrarySpecs(const GroupTopology& topology, Collective collective, Bytes bytes)
      : topology_(topology),
        layout_(topology.layout),
        collective_(collective),
        mebibytes_(static_cast<double>(bytes.count()) / (1 << 20)),
        nodes_(static_cast<std::uint32_t>(layout_.node_sizes.size())) {}

  [[nodiscard]] std::uint32_t nodes() const { return nodes_; }
  [[nodiscard]] bool uneven_nodes() const {
    return layout_.dimensions.size() == 1 && nodes_ > 1 && nodes_ < layout_.members;
  }

  /// Whether a tree is too costly to simulate tile by tile. Halving-doubling has the same hops and
  /// bytes, and needs no tiles to reach its bandwidth.
  [[nodiscard]] bool thins_tree() const {
    if (uneven_nodes()) {
      return layout_.members * std::uint64_t{layout_.node_rings()} > most_rail_members;
    }
    return nodes_ > most_tree_nodes || (nodes_ > 1 && layout_.members > most_tree_members);
  }

  /// Whether the rings through all GPUs have too many steps to simulate. A ring on each rail,
  /// overlapped with one in each node, loads the same links in fewer steps.
  [[nodiscard]] bool thins_rings(plan::Protocol protocol) const {
    return equal_nodes() && layout_.members > most_merged_members &&
           protocol != plan::Protocol::ll && !has_root(collective_);
  }

  [[nodiscard]] Communicator communicator(LibraryTuning tuning) const {
    return {.tuning = tuning,
            .ranks = layout_.members,
            .nodes = nodes_,
            .nics = topology_.exits,
            .nic_gb_s = static_cast<double>(topology_.dimensions.back().bandwidth.count()) / 1e9,
            .reducing_switch = topology_.dimensions.front().reduces};
  }

  [[nodiscard]] PlanSpec of(LibraryPick pick) const {
    switch (pick.algorithm) {
      case LibraryAlgorithm::ring:
        return has_root(collective_) ? chain() : ring(pick.protocol);
      case LibraryAlgorithm::pat:
        return flat({Method::bruck});
      case LibraryAlgorithm::nvls:
        return flat({Method::in_switch, 0,
                     collective_ == Collective::all_reduce ? pieces(mebibytes_ / 2, 32) : 1});
      case LibraryAlgorithm::nvls_tree:
        return tree({Method::in_switch}, mebibytes_ / 2);
      default:
        return tree(ring_in_node(), std::sqrt(mebibytes_ / 4));
    }
  }

 private:
  [[nodiscard]] bool equal_nodes() const { return layout_.dimensions.size() == 2; }

  [[nodiscard]] PlanSpec flat(LevelSpec level) const {
    return {.collective = collective_, .levels = {std::move(level)}};
  }

  [[nodiscard]] PlanSpec by_levels(LevelSpec inside, LevelSpec across, std::uint32_t slices) const {
    return {.collective = collective_,
            .levels = {std::move(inside), std::move(across)},
            .overlap = Overlap::pipelined,
            .slices = slices};
  }

  /// Through a switch, all channels take the same links, so one ring stands for them.
  [[nodiscard]] LevelSpec ring_in_node() const {
    if (topology_.node_rings.size() > 1) {
      return {Method::multi_ring, 0, 1, topology_.node_rings};
    }
    return {Method::ring};
  }

  /// One ring that visits each node once, whatever the order of the members.
  [[nodiscard]] LevelSpec one_ring() const {
    if (layout_.order.empty()) {
      return {Method::ring};
    }
    std::vector<std::int32_t> indices(layout_.members);
    std::iota(indices.begin(), indices.end(), 0);
    return {Method::multi_ring, 0, 1, {indices}};
  }

  [[nodiscard]] PlanSpec ring(plan::Protocol protocol) const {
    // The hosts limit LL to about the bandwidth of one NIC, so one ring stands for all.
    if (nodes_ > 1 && (protocol == plan::Protocol::ll || layout_.node_rings() == 1)) {
      return flat(one_ring());
    }
    if (!equal_nodes()) {
      return flat(layout_.node_rings() > 1 ? LevelSpec{Method::multi_ring} : ring_in_node());
    }
    if (thins_rings(protocol)) {
      return by_levels(ring_in_node(), {Method::ring}, rail_ring_slices);
    }
    // Merged rings would all take the same links of a mesh.
    return topology_.node_rings.size() > 1
               ? by_levels(ring_in_node(), {Method::ring}, pieces(std::sqrt(mebibytes_ / 4), 32))
               : flat({Method::merged_rings});
  }

  [[nodiscard]] PlanSpec chain() const {
    LevelSpec level = layout_.node_rings() > 1 ? LevelSpec{Method::multi_ring} : ring_in_node();
    const double rings =
        std::max<double>(layout_.node_rings(), static_cast<double>(level.rings.size()));
    level.tiles = pieces(mebibytes_ * 16 / rings,
                         std::min(512.0, most_chain_messages / rings / layout_.members));
    return flat(level);
  }

  /// The library's chain up and down a node has the hops and bytes of a ring pass each way.
  [[nodiscard]] PlanSpec tree(LevelSpec inside, double wanted_slices) const {
    if (nodes_ == 1) {
      return flat(std::move(inside));
    }
    const double rails = layout_.node_rings();
    if (uneven_nodes() && !thins_tree()) {
      const double most = std::clamp(most_rail_tiles / rails / layout_.members, 64.0, 256.0);
      return flat({Method::tree, 0, pieces(mebibytes_ * 32 / rails, most), {}, true});
    }
    const double tiles = std::min({mebibytes_ * 32 / rails, 64.0 * std::bit_width(nodes_),
                                   most_tree_tiles / layout_.members});
    const auto slices = equal_nodes() ? pieces(wanted_slices, thins_tree() ? 4 : 32) : 1;
    LevelSpec across{Method::tree, 0, pieces(tiles / slices, tiles)};
    if (thins_tree()) {
      across = {std::has_single_bit(layout_.dimensions.back().size) ? Method::halving_doubling
                                                                    : Method::bruck};
    }
    return equal_nodes() ? by_levels(std::move(inside), across, slices) : flat(across);
  }

  const GroupTopology& topology_;
  const GroupLayout& layout_;
  Collective collective_;
  double mebibytes_;
  std::uint32_t nodes_;
};

/// Sampled on the first GPUs of the cluster, so that it is the same for congruent groups.
Time network_surplus_of(const Cluster& cluster, Router& router) {
  const auto latency_to = [&](bool same_node) {
    const auto others = std::span(cluster.gpus).subspan(1);
    const auto other = std::ranges::find_if(
        others, [&](const Gpu& gpu) { return (gpu.node == cluster.gpus[0].node) == same_node; });
    Route route;
    if (other != others.end()) {
      router.unicast(GpuId(0), GpuId(other - others.begin() + 1), 0, route);
    }
    return route.latency;
  };
  return std::max(Time(), latency_to(false) - latency_to(true));
}

PricedSpec priced(const LibrarySpecs& specs, LibraryPick pick, Time network_surplus) {
  using enum LibraryAlgorithm;
  PlanSpec spec = specs.of(pick);
  spec.protocol = pick.protocol;
  spec.name = fmt::format("nccl:{}", name_of(pick.algorithm));
  if (pick.algorithm == ring || pick.algorithm == tree) {
    spec.name += fmt::format("/{}", protocol_name(pick.protocol));
  }
  Pricing pricing = pricing_of_spec(spec);
  pricing.fused = true;
  if (spec.levels.front().method == Method::merged_rings) {
    pricing.shape = Pricing::Shape::merged_rings;
    pricing.network_surplus = network_surplus;
  } else if (pick.algorithm == ring && specs.thins_rings(pick.protocol)) {
    pricing.shape = Pricing::Shape::rail_rings;
  } else if (pick.algorithm == ring || (pick.algorithm == tree && specs.nodes() == 1)) {
    pricing.shape = Pricing::Shape::ring;
  } else if (pick.algorithm == tree || pick.algorithm == pat) {
    pricing.shape = Pricing::Shape::tree;
  }
  return {std::move(spec), pricing};
}

/// NVLS adds types of 16 to 64 bits, and compares all of those but float and double. An average is
/// a scaled sum, which it lacks. A call of no known type is taken to be in 16 bits.
bool has_nvls_kernel(const Request& request) {
  using enum NumberType;
  const NumberType type = request.element_type.value_or(bf16);
  const ReduceOperator op = request.reduce_operator;
  const bool compares = op == ReduceOperator::min || op == ReduceOperator::max;
  return request.collective == Collective::all_gather ||
         (bits_of(type) >= 16 && (op == ReduceOperator::sum ||
                                  (compares && type != tf32 && type != fp32 && type != fp64)));
}

}  // namespace

LibraryChooser::LibraryChooser(const Cluster& cluster, Router& router,
                               const SelectorOptions& options, Warnings& warnings)
    : nvls_enabled_(options.library_nvls), warnings_(warnings) {
  const bool follows_nodes = !cluster.library || cluster.dimensions.empty() ||
                             cluster.dimensions == dimensions_of_nodes(cluster);
  if (!follows_nodes) {
    warnings.add(
        "the cluster's dimensions are not its nodes, so the built-in algorithms run in place of "
        "its library's");
  } else if (cluster.library) {
    library_ = cluster.library.get();
    network_surplus_ = network_surplus_of(cluster, router);
    filter_.restrict({library_->algorithms, library_->protocols}, cluster.name + ": algorithms",
                     cluster.name + ": protocols");
  } else if ((options.algorithm && options.algorithm->library) ||
             !options.library_algorithms.empty() || !options.library_protocols.empty()) {
    warnings.add(
        "the cluster has no `library` section, so NCCL's algorithms and protocols do not apply, "
        "and the default runs");
  }
  filter_.restrict({options.library_algorithms, options.library_protocols}, "NCCL_ALGO",
                   "NCCL_PROTO");
}

bool LibraryChooser::serves(const Algorithm& algorithm) const {
  return library_ != nullptr && !algorithm.hierarchical &&
         algorithm.levels.front().method == Method::automatic;
}

PricedSpec LibraryChooser::choose(const GroupTopology& topology, const Algorithm& algorithm,
                                  const Request& request) const {
  using enum Collective;
  const Collective collective = request.collective;
  const Bytes whole_buffer = request.whole_buffer;
  if (collective == barrier) {
    // The library has none. Frameworks use a tiny all-reduce, which takes as many rounds as this.
    return {{.collective = barrier, .levels = {{Method::bruck}}}, {&LibraryModel::ll}};
  }
  if (collective == alltoall && topology.layout.members > most_for_plain_sends) {
    return {choose_spec(topology, {}, collective, whole_buffer, warnings_),
            {&LibraryModel::p2p, true, true}};
  }
  if (collective == alltoall || collective == gather || collective == scatter ||
      collective == sendrecv) {
    return library_exchange(topology, collective);
  }
  LibraryFilter filter = filter_;
  filter.restrict(algorithm.library.value_or(LibraryRestriction{}), "--algorithm", "--algorithm");
  const LibrarySpecs specs(topology, collective, whole_buffer);
  if (specs.uneven_nodes() && topology.first_hop_is_direct && topology.layout.node_rings() > 1) {
    warnings_.add(
        "on unequal nodes without a switch, all of NCCL's channels are simulated on the same "
        "links, so large calls can be several times too slow; fill the nodes equally");
  }
  Communicator communicator = specs.communicator(library_->tuning);
  communicator.reducing_switch =
      communicator.reducing_switch && nvls_enabled_ && has_nvls_kernel(request);
  if (const auto pick = pick_as_nccl(communicator, collective, whole_buffer, filter)) {
    const bool is_tree =
        pick->algorithm == LibraryAlgorithm::tree || pick->algorithm == LibraryAlgorithm::nvls_tree;
    if (is_tree && specs.thins_tree() && specs.uneven_nodes()) {
      warnings_.add(
          "NCCL's tree on so many unequal nodes is simulated without its rails, so large calls can "
          "be several times too slow; fill the nodes equally, or use --algorithm nccl:ring");
    } else if (is_tree && specs.thins_tree()) {
      warnings_.add(
          fmt::format("NCCL's tree on more than {} nodes or {} ranks is simulated as "
                      "halving-doubling, which has the same hops and bytes",
                      most_tree_nodes, most_tree_members));
    }
    if (pick->algorithm == LibraryAlgorithm::ring && specs.thins_rings(pick->protocol)) {
      warnings_.add(
          fmt::format("NCCL's rings through more than {} ranks are simulated as a ring on each "
                      "rail and one in each node, with the same latency",
                      most_merged_members));
    }
    return priced(specs, *pick, network_surplus_);
  }
  filter.restrict({"ring", ""}, "", "");
  const auto pick =
      pick_as_nccl(communicator, collective, whole_buffer, filter).value_or(LibraryPick{});
  warnings_.add(
      fmt::format("none of the allowed NCCL algorithms and protocols can run {} on some groups, so "
                  "ring ran instead",
                  name_of(collective)));
  return priced(specs, pick, network_surplus_);
}

PricedSpec library_exchange(const GroupTopology& topology, Collective collective) {
  const bool windowed =
      collective == Collective::alltoall && topology.layout.members > most_sends_at_once;
  return {{.collective = collective,
           .levels = {{Method::direct, windowed ? library_window : 0}},
           .name = "nccl:p2p"},
          {&LibraryModel::p2p, true, true}};
}

}  // namespace rankcast::collectives
