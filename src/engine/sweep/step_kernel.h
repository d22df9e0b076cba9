#pragma once

#include <cstddef>
#include <vector>

#include "cluster/speed_history.h"
#include "engine/fast/fast_paths.h"
#include "engine/sweep/sweep_plan.h"
#include "workload/workload.h"

namespace rankcast::engine {

/// Ranks that are timed side by side, each in a column: neighbours in a cell, or whole cells.
struct RankColumns {
  /// Without the first `first`. Only whole cells can be taken through a barrier.
  [[nodiscard]] RankColumns part(std::size_t first, std::size_t columns) const {
    RankColumns part = *this;
    part.count = columns;
    part.table += first;
    part.ranks += first;
    part.compute_scales += first;
    part.jitter_streams += first;
    part.speeds = speeds == nullptr ? nullptr : speeds + first;
    return part;
  }

  std::size_t count = 0;
  Time* table = nullptr;  ///< The first one's kept times, `stride` apart.
  std::size_t stride = 0;
  const Rank* ranks = nullptr;
  const double* compute_scales = nullptr;
  const std::uint64_t* jitter_streams = nullptr;
  const SpeedHistory* const* speeds = nullptr;  ///< Null if none of the GPUs changes its speed.
  const Time* call_ends = nullptr;              ///< By call x stride + column.
  const std::uint32_t* call_blocks = nullptr;   ///< By call.
  Jitter jitter;
  /// The columns are those of packed_cells cells: first their first ranks, then their second.
  bool is_packed = false;
};

inline constexpr std::size_t packed_cells = 8;

/// The times of steps, by step x columns + column.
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

/// Times the steps of a segment for several ranks at once.
class StepKernel {
 public:
  /// It uses the widest vectors that the processor has and the fast paths allow.
  StepKernel(const Rules& rules, const FastPaths& fast_paths);

  /// Writes the segment's kept times. The frame is scratch space.
  void sweep(const SweepPlan& plan, const Segment& segment, const RankColumns& columns,
             Frame& frame) const;
  /// Once the table is full, times segments again, into the frame from `first_time` on.
  void replay(const SweepPlan& plan, std::span<const Segment> segments, const RankColumns& columns,
              Frame& frame, std::size_t first_time) const;

  [[nodiscard]] VectorInstructions instructions() const { return instructions_; }

 private:
  Rules rules_;
  VectorInstructions instructions_ = VectorInstructions::portable;
};

}  // namespace rankcast::engine
