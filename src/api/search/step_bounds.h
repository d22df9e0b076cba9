#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "api/search/rank_path.h"
#include "workload/generator/node_emitter.h"
#include "workload/generator/setup/shard.h"

namespace rankcast::layouts {

/// What bounds the steps on one grid of one cluster.
struct BoundContext {
  const Scenario& scenario;
  const Column& column;
  SoloFloors& floors;
};

/// A lower bound that needs no workload: a stage waits for the first micro-batch, runs all its
/// passes, and hands the last gradient back.
class PassBound {
 public:
  enum class Detail : std::uint8_t {
    compute,        ///< Collectives are free.
    busiest_stage,  ///< One stage's are timed, except those between replicas.
    all_stages,
  };

  /// It serves setups that differ from this one, which must outlive it, only in their chunks.
  PassBound(const BoundContext& context, const generator::Setup& setup);

  Time of(const generator::Setup& setup, Detail detail);

 private:
  /// Units with equal keys launch the same work.
  using UnitKey = std::tuple<generator::Unit::Kind, generator::LayerSpec, bool>;

  struct UnitNodes {
    generator::Fragment forward;
    generator::Fragment backward;
    generator::Fragment sharding;  ///< What FSDP exchanges for it in both passes.
  };

  /// Of one micro-batch in a unit or a chunk.
  struct PassTimes {
    Time forward;
    Time backward;
    Load load;
  };

  const UnitNodes& nodes_of(const generator::Unit& unit, const UnitKey& key);
  const PassTimes& times_of(const generator::Unit& unit, std::int64_t stage, Timed timed);
  PassTimes times_of(const std::vector<generator::Unit>& chunk, std::int64_t stage, Timed timed);
  std::vector<Time> by_stage(const generator::Setup& setup,
                             const std::function<Timed(std::int64_t stage)>& timed);

  BoundContext context_;
  const generator::Setup& setup_;
  generator::Shard shard_;
  generator::KernelLists lists_;
  KernelPrices kernels_;
  std::map<UnitKey, UnitNodes> nodes_;
  std::map<std::tuple<std::int64_t, Timed, UnitKey>, PassTimes> times_;
};

/// A tighter one: the longest path through the column's programs and messages.
Time path_bound(const BoundContext& context, const generator::Setup& setup);

}  // namespace rankcast::layouts
