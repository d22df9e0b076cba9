#include "engine/sweep/step_kernel.h"

#include <array>
#include <cstdint>

#include "workload/costs/rank_program.h"

namespace rankcast::engine {
namespace {

struct SweepTask {
  const SweepPlan& plan;
  std::span<const Segment> segments;
  const RankColumns& columns;
  const Rules& rules;
  Frame& frame;
  std::size_t first_time = 0;
  bool is_replay = false;
};

template <std::size_t Width>
class BlockSweeper : TimeBlocks<Width> {
 public:
  [[gnu::always_inline]] explicit BlockSweeper(const SweepTask& task)
      : task_(task),
        columns_(task.columns),
        rules_(task.rules),
        operands_(task.plan.operands.data()),
        reached_(task.frame.reached.data() + task.first_time),
        start_(task.frame.start.data() + task.first_time),
        end_(task.frame.end.data() + task.first_time),
        is_replay_(task.is_replay) {}

  [[gnu::always_inline]] void run() {
    const SweepStep* const steps = task_.plan.steps.data();
    for (const Segment& segment : task_.segments) {
      std::size_t row = 0;
      for (std::size_t index = segment.first_step, end = segment.end_step; index < end; ++index) {
        time_step(steps[index], row);
        row += columns_.count;
      }
      reached_ += row;
      start_ += row;
      end_ += row;
    }
  }

 private:
  using Blocks = TimeBlocks<Width>;
  using Block = typename Blocks::Block;
  using Blocks::all;
  using Blocks::each;
  using Blocks::later;
  using Blocks::load;
  using Blocks::store;
  using Blocks::sum;
  using Kind = SweepStep::Kind;

  [[gnu::always_inline]] void time_step(const SweepStep& step, std::size_t row) const {
    if (step.kind != Kind::barrier) {
      for (std::size_t column = 0; column < columns_.count; column += Width) {
        time_block(step, row + column, column);
      }
    } else if (columns_.is_packed) {
      for (std::size_t column = 0; column < packed_cells; column += Width) {
        const Block start = latest_arrivals(step, row, column, packed_cells);
        end_barrier(step, row, column, packed_cells, start);
      }
    } else {
      const Time start = Blocks::latest(latest_arrivals(step, row, 0, Width));
      end_barrier(step, row, 0, Width, all(start));
    }
  }

  [[nodiscard]] Time* kept(std::size_t row, std::size_t column) const {
    return columns_.table + row * columns_.stride + column;
  }
  [[gnu::always_inline]] void keep(std::uint32_t row, std::size_t column, Block block) const {
    if (row != none) {
      store(kept(row, column), block);
    }
  }
  [[nodiscard, gnu::always_inline]] Block read(std::size_t index, const Time* frame,
                                               std::size_t column) const {
    const Operand operand = operands_[index];
    const std::size_t row = operand.row;
    return load(operand.is_kept ? kept(row, column) : frame + row * columns_.count + column);
  }
  [[nodiscard, gnu::always_inline]] Block ready_times(const SweepStep& step,
                                                      std::size_t column) const {
    Block ready = read(step.first_parent, end_, column);
    for (std::size_t parent = step.first_parent + 1; parent < step.first_other; ++parent) {
      ready = later(ready, read(parent, end_, column));
    }
    return ready;
  }

  [[nodiscard, gnu::always_inline]] Block nominal_times(const SweepStep& step,
                                                        std::size_t column) const {
    const Jitter& jitter = columns_.jitter;
    const double* const scales = columns_.compute_scales + column;
    auto factors = Blocks::template load<typename Blocks::Reals>(scales);
    if (jitter.amplitude != 0) {
      const auto streams =
          Blocks::template load<typename Blocks::Bits>(columns_.jitter_streams + column);
      factors *= jitter_factor(jitter, Blocks::unit_interval(with_key(streams, step.id)));
    }
    const auto picoseconds = static_cast<double>(step.cost.count()) * factors;
    if (Blocks::can_round(picoseconds)) [[likely]] {
      return Blocks::rounded(picoseconds);
    }
    return each([&](std::size_t i) {
      return gpu_compute_time(step.cost, scales[i], jitter, columns_.ranks[column + i], step.id)
          .count();
    });
  }

  [[nodiscard, gnu::always_inline]] Block compute_times(const SweepStep& step, std::size_t column,
                                                        [[maybe_unused]] Block start) const {
    Block times = nominal_times(step, column);
    if constexpr (Width == 1) {
      if (columns_.speeds != nullptr && columns_.speeds[column] != nullptr) {
        times = duration_under(*columns_.speeds[column], Time(start), Time(times)).count();
      }
    }
    return times;
  }

  /// Barriers never overlap one another, so the parts of the step that they cover add up.
  [[nodiscard, gnu::always_inline]] Block slowed_end(const SweepStep& step, std::size_t column,
                                                     Block start, Block end) const {
    Block covered{};
    typename Blocks::Bits block_time{};
    for (std::size_t other = step.first_other; other < step.end_other; other += 2) {
      const Block from = later(start, read(other, start_, column));
      const Block shared = later(Blocks::earlier(end, read(other + 1, end_, column)), from) - from;
      const std::uint64_t blocks = columns_.call_blocks[operands_[other + 1].call];
      covered += shared;
      block_time += Blocks::template load<typename Blocks::Bits>(&shared) * blocks;
    }
    if (!Blocks::has_negative(-covered)) {
      return end;
    }
    const auto lengths = Blocks::items(covered);
    const auto block_times = Blocks::items(load(&block_time));
    return sum(end, each([&](std::size_t i) {
                 const auto held = static_cast<std::uint64_t>(block_times[i]);
                 return rules_.extension_for({Time(lengths[i]), held}).count();
               }));
  }

  [[gnu::always_inline]] void time_block(const SweepStep& step, std::size_t at,
                                         std::size_t column) const {
    const Block reached = ready_times(step, column);
    Block start = reached;
    Block end = reached;
    if (step.has_event() && is_replay_) {
      start = step.kind == Kind::collective ? load(kept(step.kept_start, column)) : start;
      end = load(kept(step.kept_end, column));
    } else if (step.kind == Kind::compute || step.kind == Kind::overlapped) {
      end = sum(start, compute_times(step, column, start));
      if (step.first_other < step.end_other) {
        end = slowed_end(step, column, start, end);
      }
    } else if (step.kind == Kind::delay) {
      end = sum(start, all(step.cost));
    } else if (step.kind == Kind::receive) {
      start = later(reached, load(kept(step.kept_event, column)));
      end = later(reached, load(kept(step.kept_event + 1, column)));
    }
    store(end_ + at, end);
    if (is_replay_) {
      store(reached_ + at, reached);
      store(start_ + at, start);
    } else {
      keep(step.kind == Kind::overlapped ? step.kept_start : none, column, start);
      keep(step.has_event() ? step.kept_event : step.kept_end, column, end);
    }
  }

  /// Of the blocks that lie `gap` apart, from `first` on.
  [[nodiscard, gnu::always_inline]] Block latest_arrivals(const SweepStep& step, std::size_t row,
                                                          std::size_t first,
                                                          std::size_t gap) const {
    Block latest{};
    for (std::size_t column = first; column < columns_.count; column += gap) {
      const Block reached = ready_times(step, column);
      if (is_replay_) {
        store(reached_ + row + column, reached);
      }
      latest = later(latest, reached);
      if (step.first_other < step.end_other) {
        latest = later(latest, read(step.first_other, end_, column));
      }
    }
    return latest;
  }

  [[gnu::always_inline]] void end_barrier(const SweepStep& step, std::size_t row, std::size_t first,
                                          std::size_t gap, Block start) const {
    for (std::size_t column = first; column < columns_.count; column += gap) {
      const Block end =
          sum(start, step.call == replayed_call
                         ? all(step.cost)
                         : load(columns_.call_ends + step.call * columns_.stride + column));
      store(start_ + row + column, start);
      store(end_ + row + column, end);
      if (!is_replay_) {
        keep(step.kept_start, column, start);
        keep(step.kept_end, column, end);
      }
    }
  }

  const SweepTask& task_;
  // Copies, which no store can change.
  const RankColumns columns_;
  const Rules rules_;
  const Operand* const operands_;
  // At the present segment's first row.
  Time* reached_;
  Time* start_;
  Time* end_;
  const bool is_replay_;
};

void run_task(VectorInstructions instructions, const SweepTask& task) {
  // A speed that changes is followed one rank at a time.
  run_in_blocks<BlockSweeper>(instructions, task.columns.speeds == nullptr ? task.columns.count : 1,
                              task);
}

}  // namespace

StepKernel::StepKernel(const Rules& rules, [[maybe_unused]] const FastPaths& fast_paths)
    : rules_(rules) {
#ifdef __x86_64__
  if (fast_paths.avx512 && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    instructions_ = VectorInstructions::avx512;
  } else if (fast_paths.avx2 && __builtin_cpu_supports("avx2")) {
    instructions_ = VectorInstructions::avx2;
  }
#endif
}

void StepKernel::sweep(const SweepPlan& plan, const Segment& segment, const RankColumns& columns,
                       Frame& frame) const {
  frame.reserve((segment.end_step - segment.first_step) * columns.count);
  run_task(instructions_, {plan, {&segment, 1}, columns, rules_, frame});
}

void StepKernel::replay(const SweepPlan& plan, std::span<const Segment> segments,
                        const RankColumns& columns, Frame& frame, std::size_t first_time) const {
  frame.reserve(first_time +
                (segments.back().end_step - segments.front().first_step) * columns.count);
  run_task(instructions_, {plan, segments, columns, rules_, frame, first_time, true});
}

}  // namespace rankcast::engine
