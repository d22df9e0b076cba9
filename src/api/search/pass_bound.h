#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <tuple>
#include <vector>

#include "api/search/rank_path.h"
#include "api/search/unit_library.h"

namespace rankcast::layouts {

/// Lower bounds on a step that need no workload. A stage waits for the first micro-batch, runs all
/// its passes, and hands the last gradient back.
///
/// One object serves setups that differ only in their chunks.
class PassBound {
 public:
  PassBound(const generator::Setup& setup, const Column& column, UnitLibrary& library);

  /// What one micro-batch takes in all stages together. It holds for any stages, chunks, replicas
  /// and placement.
  Time of_micro_batch(const generator::Setup& setup);

  /// Collectives take what their bytes need on the links.
  Time by_links(const generator::Setup& setup);
  /// The collectives of the stage with the most compute are timed, and the others are free.
  Time by_busiest_stage(const generator::Setup& setup, Timed timed);
  Time by_all_stages(const generator::Setup& setup);

 private:
  /// Of one pass through a unit or a chunk.
  struct PassTime {
    Time gpu;
    Time launches;
    Time stalls;

    void add(const PassTime& other, std::int64_t times);
    [[nodiscard]] Time total() const { return stalls + std::max(gpu, launches); }
  };

  struct PassTimes {
    PassTime forward;
    PassTime backward;
    Load load;
  };

  const PassTimes& times_of(const generator::Setup& setup, const generator::Unit& unit,
                            std::int64_t stage, Timed timed);
  PassTimes chunk_times(const generator::Setup& setup, std::int64_t position, std::int64_t stage,
                        Timed timed);
  std::vector<Time> by_stage(const generator::Setup& setup,
                             const std::function<Timed(std::int64_t stage)>& timed);

  const Column& column_;
  UnitPasses& passes_;
  std::map<UnitKey, PricedNodes> sharding_;
  std::map<std::tuple<std::int64_t, Timed, UnitKey>, PassTimes> times_;
};

}  // namespace rankcast::layouts
