#include "plan/builtin/library/library_specs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "plan/builtin/library/library_rings.h"
#include "plan/messaging.h"

namespace rankcast::collectives {
namespace {

// NCCL's search stops at these.
constexpr std::uint32_t most_rings = 16;
constexpr std::uint32_t most_switch_heads = 8;

/// A connection's buffer has this many steps. Chains and trees send one step at a time.
constexpr std::uint32_t buffer_steps = 8;
constexpr Bytes simple_step = kibibytes(512);
constexpr Bytes switch_chunk = kibibytes(128);

class LibrarySpec {
 public:
  LibrarySpec(const LibraryModel& library, const GroupTopology& topology, LibraryPick pick,
              Collective collective, Bytes bytes)
      : topology_(topology),
        communicator_(communicator_of(library, topology)),
        bytes_(bytes),
        channels_(channels_for(communicator_, pick, bytes)),
        spec_{.collective = collective, .protocol = pick.protocol} {}

  PlanSpec ring() {
    LibraryRings rings = find_library_rings(topology_, std::min(channels_, most_rings), false);
    spec_.instances = channels_ / static_cast<std::uint32_t>(rings.orders.size());
    spec_.connection_share = rings.share;
    spec_.levels = {{.method = Method::multi_ring, .rings = std::move(rings.orders)}};
    if (has_root(spec_.collective)) {
      spec_.messaging = {step_bytes(), buffer_steps};
    }
    return spec_;
  }

  PlanSpec tree() {
    add_trees(std::min(channels_, most_rings), false);
    Bytes chunk = step_bytes();
    if (spec_.protocol == plan::Protocol::ll128) {
      // Smaller chunks fill a deep tree sooner.
      const double in_node = 1.0 * communicator_.ranks / communicator_.nodes;
      const double depth = std::bit_width(communicator_.nodes) + 0.1 * in_node;
      const auto whole_chunks = [&] { return bytes_.count() / (chunk * channels_).count(); };
      for (const auto& [chunks, least] : {std::pair{64, 128}, {16, 32}}) {
        while (static_cast<double>(whole_chunks()) < depth * chunks / in_node &&
               chunk > kibibytes(least)) {
          chunk = chunk / 2;
        }
      }
    }
    spec_.messaging = {chunk, buffer_steps};
    return spec_;
  }

  PlanSpec nvls() {
    spec_.levels = {{Method::in_switch}};
    if (spec_.collective == Collective::all_reduce) {
      spec_.levels[0].tiles = tiles_of(switch_chunk * channels_ * communicator_.ranks);
    }
    spec_.instances = spec_.blocks = channels_;
    return spec_;
  }

  PlanSpec nvls_tree() {
    add_trees(most_switch_heads, true);
    const auto parts = channels_ * std::ssize(spec_.levels[0].rings);
    Bytes chunk = switch_chunk;
    chunk = bytes_ < chunk * parts * 4 ? chunk / 2 : chunk;
    chunk = bytes_ < chunk * parts ? switch_chunk / 4 : chunk;
    spec_.levels[0].tiles = tiles_of(chunk * parts);
    spec_.messaging.depth = buffer_steps;
    return spec_;
  }

  PlanSpec pat() {
    spec_.levels = {{Method::bruck}};
    spec_.instances = channels_;
    spec_.has_fused_copies = true;
    return spec_;
  }

 private:
  [[nodiscard]] Bytes step_bytes() const {
    return std::min(simple_step * (spec_.protocol == plan::Protocol::simple ? 1 : 2),
                    plan::messaging_of(spec_.protocol).message_bytes);
  }

  [[nodiscard]] std::uint32_t tiles_of(Bytes tile) const {
    // Chunks are counted in 32 bits.
    constexpr std::int64_t most_tiles = 1 << 20;
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(divide_rounding_up(bytes_.count(), tile.count()), 1, most_tiles));
  }

  /// Each channel of a switch serves every head, and any other channel one ring.
  void add_trees(std::uint32_t most, bool through_switch) {
    LibraryRings rings = find_library_rings(topology_, most, true);
    const auto of_ring =
        through_switch ? channels_ : channels_ / static_cast<std::uint32_t>(rings.orders.size());
    const std::uint32_t trees = communicator_.nodes > 1 && of_ring > 1 ? 2 : 1;
    spec_.levels = {{.method = Method::tree,
                     .rings = std::move(rings.orders),
                     .node_trees = trees,
                     .through_switch = through_switch}};
    spec_.instances = of_ring / trees;
    spec_.blocks = channels_;
  }

  const GroupTopology& topology_;
  Communicator communicator_;
  Bytes bytes_;
  std::uint32_t channels_;
  PlanSpec spec_;
};

}  // namespace

Communicator communicator_of(const LibraryModel& library, const GroupTopology& topology) {
  const NodeTopology& nodes = topology.nodes;
  return {.tuning = library.tuning,
          .ranks = topology.layout.members,
          .nodes = static_cast<std::uint32_t>(topology.layout.node_sizes.size()),
          .nics = std::min(static_cast<std::uint32_t>(nodes.rails.size()), most_rings),
          .nic_gb_s = static_cast<double>(nodes.routes.nic_bandwidth.count()) / 1e9,
          .reducing_switch = nodes.reduces,
          .is_mesh = !nodes.meshes.empty(),
          .channels = library.channels};
}

PlanSpec library_collective(const LibraryModel& library, const GroupTopology& topology,
                            LibraryPick pick, Collective collective, Bytes whole_buffer) {
  // In the order of LibraryAlgorithm.
  constexpr std::array writers{&LibrarySpec::tree, &LibrarySpec::ring, &LibrarySpec::nvls,
                               &LibrarySpec::nvls_tree, &LibrarySpec::pat};
  LibrarySpec writer(library, topology, pick, collective, whole_buffer);
  PlanSpec spec = (writer.*writers.at(static_cast<std::size_t>(pick.algorithm)))();
  spec.name = fmt::format("nccl:{}", name_of(pick.algorithm));
  if (pick.algorithm == LibraryAlgorithm::ring || pick.algorithm == LibraryAlgorithm::tree) {
    spec.name += fmt::format("/{}", protocol_name(pick.protocol));
  }
  return spec;
}

PlanSpec library_exchange(const LibraryModel& library, const GroupTopology& topology,
                          Collective collective, Bytes whole_buffer) {
  const std::uint32_t parts = collective == Collective::sendrecv ? 1 : topology.layout.members;
  const StreamSetup streams = streams_for(communicator_of(library, topology),
                                          std::max(parts - 1, 1U), whole_buffer / parts);
  return {.collective = collective,
          .levels = {{Method::direct}},
          .protocol = streams.protocol,
          .messaging = streams.messaging,
          .instances = streams.channels,
          .blocks = streams.blocks,
          .name = "nccl:p2p"};
}

}  // namespace rankcast::collectives
