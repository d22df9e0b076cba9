#pragma once

#include <cstddef>
#include <vector>

#include "cluster/speed_history.h"
#include "engine/fast/fast_paths.h"
#include "engine/sweep/sweep_plan.h"
#include "workload/workload.h"

namespace rankcast::engine {

/// Neighbouring ranks of a cell: all of them, or one.
struct CellRanks {
  std::size_t count = 0;
  Time* table = nullptr;  ///< The first one's kept times, `stride` apart.
  std::size_t stride = 0;
  const Rank* ranks = nullptr;
  const double* compute_scales = nullptr;
  const TimedCall* calls = nullptr;
  Jitter jitter;
  const SpeedHistory* const* speeds = nullptr;  ///< Null if no GPU of the cell changes its speed.
};

/// The times of steps, by step x ranks + rank.
struct Frame {
  void reserve(std::size_t times) {
    if (end.size() < times) {
      reached.resize(times);
      start.resize(times);
      end.resize(times);
    }
  }

  std::vector<Time> reached;
  std::vector<Time> start;
  std::vector<Time> end;
};

/// Times the steps of a segment for several ranks at once. It takes the ends of steps with events
/// from the table, so once those are known it can time any segment again.
class StepKernel {
 public:
  /// It uses the widest vectors that the processor has and the fast paths allow.
  StepKernel(const Rules& rules, const FastPaths& fast_paths);

  /// Writes the frame from `first_row` on, which must have room, and the segment's kept times.
  void sweep(const SweepPlan& plan, const Segment& segment, const CellRanks& ranks, Frame& frame,
             std::size_t first_row) const;

 private:
  enum class Instructions : std::uint8_t { portable, avx2, avx512 };

  Rules rules_;
  Instructions instructions_ = Instructions::portable;
};

}  // namespace rankcast::engine
