#include "engine/sweep/step_kernel.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "workload/costs/rank_program.h"

namespace rankcast::engine {
namespace {

struct SegmentSweep {
  const SweepPlan& plan;
  const Segment& segment;
  CellRanks ranks;
  Time* reached;
  Time* start;
  Time* end;
  const Rules& rules;
};

/// Works on blocks of `Width` ranks. Each loop has a fixed length and works on local arrays, so
/// that the compiler turns it into a few vector instructions of whatever set it is given.
template <std::size_t Width>
class BlockSweeper {
 public:
  explicit BlockSweeper(const SegmentSweep& sweep)
      : sweep_(sweep), operands_(sweep.plan.operands.data()) {}

  [[gnu::always_inline]] void run() {
    const SweepStep* const steps = sweep_.plan.steps.data();
    const std::size_t count = sweep_.ranks.count;
    std::size_t row = 0;
    for (std::size_t index = sweep_.segment.first_step; index < sweep_.segment.end_step; ++index) {
      const SweepStep& step = steps[index];
      if (step.kind == SweepStep::Kind::barrier) {
        time_barrier(step, row);
      } else {
        for (std::size_t rank = 0; rank < count; rank += Width) {
          time_block(step, row + rank, rank);
        }
      }
      row += count;
    }
  }

 private:
  using Block = std::array<std::int64_t, Width>;

  template <typename Make>
  [[gnu::always_inline]] static Block each(const Make& make) {
    Block block;
#pragma GCC unroll 1  // Unrolled first, it would not be vectorised.
    for (std::size_t i = 0; i < Width; ++i) {
      block[i] = make(i);
    }
    return block;
  }
  static Block load(const Time* times) {
    return each([&](std::size_t i) { return times[i].count(); });
  }
  static void store(Time* times, const Block& block) {
    for (std::size_t i = 0; i < Width; ++i) {
      times[i] = Time(block[i]);
    }
  }
  static Block later(const Block& a, const Block& b) {
    return each([&](std::size_t i) { return a[i] > b[i] ? a[i] : b[i]; });
  }
  /// Stops at time_limit, which the run then refuses.
  static Block sum(const Block& a, const Block& b) {
    return each([&](std::size_t i) { return std::min(a[i] + b[i], time_limit.count()); });
  }
  static Block all(Time time) {
    return each([&](std::size_t) { return time.count(); });
  }

  [[nodiscard]] Time* kept(std::size_t row, std::size_t rank) const {
    return sweep_.ranks.table + row * sweep_.ranks.stride + rank;
  }
  void keep(std::uint32_t row, std::size_t rank, const Block& block) const {
    if (row != none) {
      store(kept(row, rank), block);
    }
  }
  [[nodiscard]] Block read(std::size_t index, const Time* frame, std::size_t rank) const {
    const Operand operand = operands_[index];
    const std::size_t row = operand.row;
    return load(operand.is_kept ? kept(row, rank) : frame + row * sweep_.ranks.count + rank);
  }
  [[nodiscard, gnu::always_inline]] Block ready_times(const SweepStep& step,
                                                      std::size_t rank) const {
    Block ready = read(step.first_parent, sweep_.end, rank);
    for (std::size_t parent = step.first_parent + 1; parent < step.first_other; ++parent) {
      ready = later(ready, read(parent, sweep_.end, rank));
    }
    return ready;
  }

  [[nodiscard, gnu::always_inline]] Block compute_times(const SweepStep& step,
                                                        std::size_t rank) const {
    const double* const scales = sweep_.ranks.compute_scales + rank;
    const Rank* const ranks = sweep_.ranks.ranks + rank;
    const auto times_with = [&](Jitter jitter) {
      return each([&](std::size_t i) {
        return gpu_compute_time(step.cost, scales[i], jitter, ranks[i], step.id).count();
      });
    };
    return sweep_.ranks.jitter.amplitude == 0 ? times_with({}) : times_with(sweep_.ranks.jitter);
  }

  /// Barriers never overlap one another, so the parts of the step that they cover add up.
  [[nodiscard, gnu::always_inline]] Block slowed_end(const SweepStep& step, std::size_t rank,
                                                     const Block& start, const Block& end) const {
    Block covered{};
    Block block_time{};
    for (std::size_t other = step.first_other; other < step.end_other; other += 2) {
      const Block from = later(start, read(other, sweep_.start, rank));
      const Block until = read(other + 1, sweep_.end, rank);
      const Block shared = each([&](std::size_t i) {
        const std::int64_t length = (until[i] < end[i] ? until[i] : end[i]) - from[i];
        return length > 0 ? length : 0;
      });
      const std::uint64_t blocks = sweep_.ranks.calls[operands_[other + 1].call].schedule->blocks;
      covered = sum(covered, shared);
      block_time = each([&](std::size_t i) { return block_time[i] + shared[i] * blocks; });
    }
    return sum(end, each([&](std::size_t i) {
                 const auto block_picoseconds = static_cast<std::uint64_t>(block_time[i]);
                 return sweep_.rules.extension_for({Time(covered[i]), block_picoseconds}).count();
               }));
  }

  [[gnu::always_inline]] void time_block(const SweepStep& step, std::size_t at,
                                         std::size_t rank) const {
    using Kind = SweepStep::Kind;
    const Block reached = ready_times(step, rank);
    Block start = reached;
    Block end;
    if (step.kind == Kind::compute || step.kind == Kind::overlapped) {
      Block lasts = compute_times(step, rank);
      // A cell in which a speed changes is swept one rank at a time.
      if (Width == 1 && sweep_.ranks.speeds != nullptr && sweep_.ranks.speeds[rank] != nullptr) {
        lasts[0] =
            duration_under(*sweep_.ranks.speeds[rank], Time(start[0]), Time(lasts[0])).count();
      }
      end = sum(start, lasts);
      if (step.first_other < step.end_other) {
        end = slowed_end(step, rank, start, end);
      }
    } else if (step.kind == Kind::delay) {
      end = sum(start, all(step.cost));
    } else if (step.kind == Kind::receive) {
      start = later(reached, load(kept(step.kept_event, rank)));
      end = later(reached, load(kept(step.kept_event + 1, rank)));
    } else {
      end = reached;
      start = step.kind == Kind::collective ? load(kept(step.kept_start, rank)) : start;
    }
    if (step.has_event()) {
      keep(step.kept_event, rank, end);
      end = load(kept(step.kept_end, rank));
    }
    store(sweep_.reached + at, reached);
    write(step, at, rank, start, end);
  }

  [[gnu::always_inline]] void time_barrier(const SweepStep& step, std::size_t row) const {
    const std::size_t count = sweep_.ranks.count;
    Block latest{};
    for (std::size_t rank = 0; rank < count; rank += Width) {
      const Block reached = ready_times(step, rank);
      store(sweep_.reached + row + rank, reached);
      latest = later(latest, reached);
      if (step.first_other < step.end_other) {
        latest = later(latest, read(step.first_other, sweep_.end, rank));
      }
    }
    std::int64_t common = 0;
    for (const std::int64_t time : latest) {
      common = time > common ? time : common;
    }
    const Block start = all(Time(common));
    for (std::size_t rank = 0; rank < count; rank += Width) {
      const Block lasts = step.call == replayed_call
                              ? all(step.cost)
                              : load(sweep_.ranks.calls[step.call].ends.data() + rank);
      write(step, row + rank, rank, start, sum(start, lasts));
    }
  }

  [[gnu::always_inline]] void write(const SweepStep& step, std::size_t at, std::size_t rank,
                                    const Block& start, const Block& end) const {
    store(sweep_.start + at, start);
    store(sweep_.end + at, end);
    keep(step.kept_start, rank, start);
    keep(step.kept_end, rank, end);
  }

  const SegmentSweep sweep_;
  const Operand* const operands_;
};

[[gnu::always_inline]] inline void sweep_in_blocks(const SegmentSweep& sweep) {
  if (sweep.ranks.count % 8 == 0) {
    BlockSweeper<8>(sweep).run();
  } else {
    BlockSweeper<4>(sweep).run();
  }
}

// Each of these has its own copy of all that it calls, compiled for its instructions. g++ needs
// `flatten` for that, and clang `always_inline`.

[[gnu::flatten]] void sweep_one_by_one(const SegmentSweep& sweep) { BlockSweeper<1>(sweep).run(); }

[[gnu::flatten]] void sweep_portably(const SegmentSweep& sweep) { sweep_in_blocks(sweep); }

#ifdef __x86_64__
[[gnu::flatten, gnu::target("avx2")]] void sweep_with_avx2(const SegmentSweep& sweep) {
  sweep_in_blocks(sweep);
}

[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl")]] void sweep_with_avx512(
    const SegmentSweep& sweep) {
  sweep_in_blocks(sweep);
}
#endif

}  // namespace

StepKernel::StepKernel(const Rules& rules, [[maybe_unused]] const FastPaths& fast_paths)
    : rules_(rules) {
#ifdef __x86_64__
  if (fast_paths.avx512 && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    instructions_ = Instructions::avx512;
  } else if (fast_paths.avx2 && __builtin_cpu_supports("avx2")) {
    instructions_ = Instructions::avx2;
  }
#endif
}

void StepKernel::sweep(const SweepPlan& plan, const Segment& segment, const CellRanks& ranks,
                       Frame& frame, std::size_t first_row) const {
  const std::size_t first = first_row * ranks.count;
  const SegmentSweep sweep{plan,
                           segment,
                           ranks,
                           frame.reached.data() + first,
                           frame.start.data() + first,
                           frame.end.data() + first,
                           rules_};
  if (ranks.count % 4 != 0 || ranks.speeds != nullptr) {
    return sweep_one_by_one(sweep);
  }
#ifdef __x86_64__
  if (instructions_ != Instructions::portable) {
    return instructions_ == Instructions::avx512 ? sweep_with_avx512(sweep)
                                                 : sweep_with_avx2(sweep);
  }
#endif
  sweep_portably(sweep);
}

}  // namespace rankcast::engine
