#include "compat/astra/chunk_phases.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "compat/astra/rounding.h"

namespace rankcast::astra {
namespace {

/// Also what subgroups pay, whatever the system file says.
constexpr Time default_endpoint_delay = nanoseconds(10);

Bytes output_of(const Phase& phase) {
  if (phase.algorithm == Algorithm::double_binary_tree) {
    return phase.input;
  }
  if (phase.collective == Collective::reduce_scatter) {
    return phase.input / phase.size;
  }
  return phase.collective == Collective::all_gather ? phase.input * phase.size : phase.input;
}

Phase level(const Implementation& implementation, std::uint32_t size, std::uint32_t stride,
            std::uint32_t dimension) {
  Phase phase{.algorithm = implementation.algorithm,
              .size = size,
              .stride = stride,
              .dimension = dimension};
  if (implementation.algorithm == Algorithm::direct) {
    const std::uint32_t window = implementation.window;
    phase.window = window == 0 ? size - 1 : std::min(window, size - 1);
  }
  return phase;
}

}  // namespace

Time ChunkPhases::reduction_time(Bytes bytes) const {
  if (memory_bytes_per_second == 0) {
    return {};
  }
  const double seconds =
      static_cast<double>(bytes.count()) / static_cast<double>(memory_bytes_per_second);
  return whole_nanoseconds(seconds * 1e9) * 3;
}

std::uint32_t NetworkOptions::ranks() const {
  return std::reduce(dimensions.begin(), dimensions.end(), 1U, std::multiplies<>());
}

std::vector<Phase> levels_of(std::span<const Implementation> list, const NetworkOptions& options) {
  std::vector<Phase> levels;
  std::uint32_t stride = 1;
  for (std::uint32_t dimension = 0; dimension < std::min(list.size(), options.dimensions.size());
       ++dimension) {
    if (list[dimension].spans_all) {
      levels.push_back(level(list[dimension], options.ranks(), 1, dimension));
      break;
    }
    levels.push_back(level(list[dimension], options.dimensions[dimension], stride, dimension));
    stride *= options.dimensions[dimension];
  }
  return levels;
}

RecipeMaker::RecipeMaker(const System& system, NetworkOptions options)
    : system_(system), options_(std::move(options)), ranks_(options_.ranks()) {
  if (options_.queues_per_dimension > 1) {
    queue_turns_.resize(options_.dimensions.size() * pool_count * ranks_);
  }
}

ChunkPhases RecipeMaker::make(Collective collective, Bytes size, std::span<const Rank> members,
                              std::uint32_t involved,
                              std::span<const Implementation> implementations) {
  ChunkPhases chunk_phases{
      .collective = collective,
      .members = static_cast<std::uint32_t>(members.size()),
      .subgroup = members.size() < ranks_,
      .handshakes = options_.handshakes,
      .queue_capacity = static_cast<std::uint32_t>(
          divide_rounding_up(system_.active_chunks, options_.queues_per_dimension)),
      .endpoint_delay = default_endpoint_delay,
      .memory_bytes_per_second = std::llround(system_.memory_gb_per_second * 1e9)};
  if (system_.endpoint_delay_ns && !chunk_phases.subgroup) {
    chunk_phases.endpoint_delay = whole_nanoseconds(
        static_cast<double>(*system_.endpoint_delay_ns) * options_.injection_scale);
  }
  cut_into_chunks(size, chunk_phases);

  std::vector<Phase> levels = involved_levels(chunk_phases, involved, implementations);
  if (collective == Collective::all_reduce && system_.local_bandwidth_aware && !levels.empty()) {
    const auto inner = std::span(levels).first(levels.size() - 1);
    for (const Phase& phase : inner) {
      add_phase(phase, Collective::reduce_scatter, Pool::lower_half, members, chunk_phases);
    }
    add_phase(levels.back(), collective, Pool::lower_half, members, chunk_phases);
    for (auto phase = inner.rbegin(); phase != inner.rend(); ++phase) {
      add_phase(*phase, Collective::all_gather, Pool::upper_half, members, chunk_phases);
    }
  } else {
    if (collective == Collective::all_gather) {
      std::ranges::reverse(levels);
    }
    for (const Phase& phase : levels) {
      add_phase(phase, collective, Pool::all, members, chunk_phases);
    }
  }
  take_tree_turns(chunk_phases);
  return chunk_phases;
}

void RecipeMaker::cut_into_chunks(Bytes size, ChunkPhases& chunk_phases) const {
  chunk_phases.chunk_bytes = size / system_.splits;
  if (chunk_phases.collective != Collective::all_gather &&
      chunk_phases.chunk_bytes < Bytes(ranks_)) {
    chunk_phases.chunk_bytes = Bytes(ranks_);
    chunk_phases.chunks = system_.splits;
  } else if (chunk_phases.chunk_bytes == Bytes()) {
    // ASTRA-sim never finishes an all-gather of fewer bytes than splits.
    chunk_phases.chunk_bytes = size;
    chunk_phases.chunks = 1;
  } else {
    chunk_phases.chunks = static_cast<std::uint32_t>(
        divide_rounding_up(size.count(), chunk_phases.chunk_bytes.count()));
  }
}

std::vector<Phase> RecipeMaker::involved_levels(const ChunkPhases& chunk_phases,
                                                std::uint32_t involved,
                                                std::span<const Implementation> list) const {
  std::vector<Phase> levels = chunk_phases.subgroup
                                  ? std::vector{level(list.size() == 1 ? list[0] : Implementation{},
                                                      chunk_phases.members, 1, 0)}
                                  : levels_of(list, options_);
  std::erase_if(levels, [&](const Phase& phase) {
    return phase.size == 1 || (!chunk_phases.subgroup && phase.dimension < 32 &&
                               (involved >> phase.dimension & 1) == 0);
  });
  return levels;
}

void RecipeMaker::add_phase(Phase phase, Collective collective, Pool pool,
                            std::span<const Rank> members, ChunkPhases& chunk_phases) {
  phase.collective = collective;
  phase.input = chunk_phases.phases.empty() ? chunk_phases.chunk_bytes
                                            : output_of(chunk_phases.phases.back());

  const std::uint32_t all = options_.queues_per_dimension;
  const std::uint32_t half = all / 2;
  phase.first_queue = pool == Pool::upper_half ? half : 0;
  phase.queues = pool == Pool::lower_half ? std::max(half, 1U) : all - phase.first_queue;
  phase.first_downward_queue = pool == Pool::upper_half ? 0 : std::max(half, 1U);
  if (phase.queues > 1) {
    const std::size_t counter = phase.dimension * pool_count + static_cast<std::size_t>(pool);
    phase.queue_turn = static_cast<std::uint32_t>(
        take_queue_turns(counter, members, chunk_phases.chunks) % phase.queues);
  }
  chunk_phases.phases.push_back(phase);
}

/// Each rank counts for itself. The member that starts first is the one that has counted furthest.
std::uint64_t RecipeMaker::take_queue_turns(std::size_t counter, std::span<const Rank> members,
                                            std::uint32_t chunks) {
  std::uint64_t turn = 0;
  for (const Rank member : members) {
    std::uint64_t& taken = queue_turns_[counter * ranks_ + member.index()];
    turn = std::max(turn, taken);
    taken += chunks;
  }
  return turn;
}

void RecipeMaker::take_tree_turns(ChunkPhases& chunk_phases) {
  for (Phase& phase : chunk_phases.phases) {
    if (phase.algorithm != Algorithm::double_binary_tree) {
      continue;
    }
    const auto visits = std::ranges::count(chunk_phases.phases, phase.dimension, &Phase::dimension);
    phase.tree_step = visits == 1 ? 1 : 0;
    // Groups start in no defined order, so they cannot share a count.
    if (!chunk_phases.subgroup) {
      std::uint32_t& turn = tree_turns_[{chunk_phases.collective, phase.dimension}];
      phase.tree_turn = turn;
      turn = (turn + (visits == 1 ? chunk_phases.chunks : 1)) % 2;
    }
  }
}

}  // namespace rankcast::astra
