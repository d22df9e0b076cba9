#include "compat/astra/phase_flaws.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/unit_text.h"

namespace rankcast::astra {
namespace {

void add_algorithm_flaws(const Phase& phase, bool subgroup, const std::string& node, Flaws& flaws) {
  switch (phase.algorithm) {
    case Algorithm::ring:
      if (phase.collective == Collective::alltoall && phase.size > 2) {
        flaws.add(Flaw::serial_alltoall, fmt::format("{}, with n = {}", node, phase.size));
      }
      break;
    case Algorithm::direct:
      if (subgroup && phase.collective == Collective::all_reduce && phase.size > 2) {
        flaws.add(Flaw::subgroup_reductions, node);
      }
      break;
    case Algorithm::halving_doubling:
      if (phase.reduces()) {
        flaws.add(Flaw::halved_reductions, node);
      }
      break;
    case Algorithm::double_binary_tree:
      flaws.add(Flaw::single_tree, fmt::format("{}, for {}", node, name_of(phase.collective)));
      break;
  }
}

/// Whether `members` ranks along the axis cannot each reach the others over links of their own.
bool has_shared_links(const Axis& axis, std::uint32_t members) {
  return axis.kind == Axis::Kind::network_switch || (axis.kind == Axis::Kind::ring && members > 3);
}

}  // namespace

void add_phase_flaws(const ChunkPhases& chunk_phases, const Node& node, const System& system,
                     Flaws& flaws) {
  if (chunk_phases.phases.empty()) {
    return;
  }
  const Bytes size = node.bytes.value_or(Bytes());
  const std::string name = fmt::format("node {}", node.id);
  if (const Bytes moved = chunk_phases.chunk_bytes * chunk_phases.chunks;
      moved > size + size / 100) {
    flaws.add(Flaw::inflated_chunks,
              fmt::format("{} moves {} for {}", name, format_size(moved), format_size(size)));
  }
  if (chunk_phases.subgroup && system.endpoint_delay_ns &&
      nanoseconds(*system.endpoint_delay_ns) != chunk_phases.endpoint_delay) {
    flaws.add(Flaw::subgroup_delay,
              fmt::format("{} pays 10 ns, not {}", name, *system.endpoint_delay_ns));
  }
  for (const Phase& phase : chunk_phases.phases) {
    add_algorithm_flaws(phase, chunk_phases.subgroup, name, flaws);
  }
}

void add_sharing_flaw(const ChunkPhases& chunk_phases, const Node& node, std::span<const Axis> axes,
                      Flaws& flaws) {
  for (const Phase& phase : chunk_phases.phases) {
    const bool is_tree = phase.algorithm == Algorithm::double_binary_tree;
    const bool fans_out = phase.window > 1 || (is_tree && phase.size > 2);
    // Other phases are left to the run, which sees their links.
    const bool has_axis =
        phase.dimension < axes.size() &&
        (chunk_phases.subgroup ? axes.size() == 1 : phase.size == axes[phase.dimension].size);
    if (const std::uint32_t chunks =
            std::min(chunk_phases.queue_capacity, chunk_phases.chunks / phase.queues);
        chunks > 1) {
      flaws.add(Flaw::no_link_sharing,
                fmt::format("{} chunks of node {} each have the whole of a link", chunks, node.id));
    } else if (fans_out && has_axis && has_shared_links(axes[phase.dimension], phase.size)) {
      flaws.add(Flaw::no_link_sharing,
                fmt::format("in node {}, a rank sends to several peers over one link", node.id));
    }
  }
}

}  // namespace rankcast::astra
