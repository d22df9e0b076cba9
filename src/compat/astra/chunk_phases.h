#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "base/collective.h"
#include "base/ids.h"
#include "base/units.h"
#include "compat/astra/formats/system.h"

namespace rankcast::astra {

/// What every chunk of a collective does on one dimension.
struct Phase {
  Collective collective = Collective::all_reduce;
  Algorithm algorithm = Algorithm::ring;
  std::uint32_t window = 1;  ///< The messages that a member has under way.
  /// The phase runs among `size` members whose numbers are `stride` apart.
  std::uint32_t size = 0;
  std::uint32_t stride = 1;
  Bytes input;

  /// Chunk c waits in queue first_queue + (queue_turn + c) % queues of its dimension, and travels
  /// towards lower members if that queue is first_downward_queue or above.
  std::uint32_t dimension = 0;
  std::uint32_t first_queue = 0;
  std::uint32_t queues = 1;
  std::uint32_t queue_turn = 0;
  std::uint32_t first_downward_queue = 1;
  /// Chunk c takes the second of the two trees if tree_turn + c * tree_step is odd.
  std::uint32_t tree_turn = 0;
  std::uint32_t tree_step = 0;

  [[nodiscard]] bool reduces() const {
    return collective == Collective::all_reduce || collective == Collective::reduce_scatter;
  }
  [[nodiscard]] std::uint32_t queue_of(std::uint32_t chunk) const {
    return first_queue + (queue_turn + chunk) % queues;
  }
  friend auto operator<=>(const Phase&, const Phase&) = default;
};

/// Everything that the plan of one collective depends on.
struct ChunkPhases {
  Collective collective = Collective::all_reduce;
  std::uint32_t members = 0;
  bool subgroup = false;
  bool handshakes = false;
  std::uint32_t chunks = 1;
  Bytes chunk_bytes;
  std::uint32_t queue_capacity = 1;  ///< The chunks that one queue runs at once.
  Time endpoint_delay;
  std::int64_t memory_bytes_per_second = 0;  ///< Reductions are free if this is 0.
  std::vector<Phase> phases;

  /// Two reads and a write, each rounded down to whole nanoseconds.
  [[nodiscard]] Time reduction_time(Bytes bytes) const;
  friend auto operator<=>(const ChunkPhases&, const ChunkPhases&) = default;
};

/// What ASTRA-sim takes from its command line and its network file.
struct NetworkOptions {
  std::vector<std::uint32_t> dimensions;
  std::uint32_t queues_per_dimension = 1;
  double injection_scale = 1;
  bool congestion_aware = false;
  bool handshakes = false;  ///< --rendezvous-protocol

  [[nodiscard]] std::uint32_t ranks() const;
};

/// The algorithm and the members of each dimension, for a collective on all ranks.
std::vector<Phase> levels_of(std::span<const Implementation> list, const NetworkOptions& options);

/// Cuts collectives into chunks and phases. Queues and trees are given out in turns that carry
/// over from one collective to the next, so call it once for each.
class RecipeMaker {
 public:
  /// The system must outlive it.
  RecipeMaker(const System& system, NetworkOptions options);

  /// `involved` has a bit for each dimension that takes part, and is ignored in a subgroup. The
  /// members of a collective on all ranks are numbered by rank.
  ChunkPhases make(Collective collective, Bytes size, std::span<const Rank> members,
                   std::uint32_t involved, std::span<const Implementation> implementations);

 private:
  /// The queues of a dimension that a phase may use. Each pool counts its own turns.
  enum class Pool : std::uint8_t { all, lower_half, upper_half };
  static constexpr std::size_t pool_count = 3;

  void cut_into_chunks(Bytes size, ChunkPhases& chunk_phases) const;
  [[nodiscard]] std::vector<Phase> involved_levels(const ChunkPhases& chunk_phases,
                                                   std::uint32_t involved,
                                                   std::span<const Implementation> list) const;
  void add_phase(Phase phase, Collective collective, Pool pool, std::span<const Rank> members,
                 ChunkPhases& chunk_phases);
  std::uint64_t take_queue_turns(std::size_t counter, std::span<const Rank> members,
                                 std::uint32_t chunks);
  void take_tree_turns(ChunkPhases& chunk_phases);

  const System& system_;
  NetworkOptions options_;
  std::uint32_t ranks_;
  std::vector<std::uint64_t> queue_turns_;  ///< By dimension, pool and rank.
  std::map<std::pair<Collective, std::uint32_t>, std::uint32_t> tree_turns_;
};

}  // namespace rankcast::astra
