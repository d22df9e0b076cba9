#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "workload/generator/node_emitter.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::generator {

/// What a stage exchanges with the ranks that hold the same parameters: weights and gradients.
class ReplicaTraffic {
 public:
  /// For the dense parameters, and for the experts'.
  using Gathers = std::array<Started, 2>;

  ReplicaTraffic(const Setup& setup, const Shard& shard, std::int64_t stage);

  /// Starts the gathers that overlap the first forward passes, at the start of the step.
  void gather_ahead(const AxisGroups& groups, NodeEmitter& emitter);
  /// Before the first use of a unit, which is named by its chunk and its place there.
  void wait_for_gather_ahead(Script& script, std::int64_t chunk, std::size_t unit) const;

  Gathers start_gather(Script& script, const Unit& unit) const;
  /// After a unit's backward pass. `is_last` says that no micro-batch will add to its gradients.
  void add_gradients(Script& script, const Unit& unit, bool is_last);
  /// Reduces those that no bucket has taken yet.
  void flush(Script& script);
  /// After the update, if the next step does not do it.
  void gather_updated(Script& script) const;

 private:
  [[nodiscard]] Parameters weight_bytes(const Unit& unit) const;
  [[nodiscard]] bool gathers_once() const;
  void reduce(Script& script, Parameters parameters, bool is_last) const;

  const Setup& setup_;
  const Shard& shard_;
  std::vector<std::int64_t> positions_;
  double bucket_parameters_;  ///< A bucket leaves when it has this many.
  bool reduces_early_;
  Parameters bucket_;
  std::vector<std::vector<Chain::Nodes>> gathers_ahead_;  ///< By chunk and unit.
};

}  // namespace rankcast::generator
