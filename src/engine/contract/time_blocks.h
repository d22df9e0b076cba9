#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/units.h"

namespace rankcast {

enum class VectorInstructions : std::uint8_t { portable, avx2, avx512 };

namespace time_blocks {

template <std::size_t Width>
struct Vector {
  static_assert(Width == 1);
  using Type = std::int64_t;
  using Bits = std::uint64_t;
  using Reals = double;
};
template <>
struct Vector<4> {
  using Type = std::int64_t __attribute__((vector_size(32)));
  using Bits = std::uint64_t __attribute__((vector_size(32)));
  using Reals = double __attribute__((vector_size(32)));
};
template <>
struct Vector<8> {
  using Type = std::int64_t __attribute__((vector_size(64)));
  using Bits = std::uint64_t __attribute__((vector_size(64)));
  using Reals = double __attribute__((vector_size(64)));
};

}  // namespace time_blocks

/// Arithmetic on the times of `Width` ranks at once, in the compiler's portable vectors. Each
/// function becomes a few instructions of whatever set its caller has.
template <std::size_t Width>
struct TimeBlocks {
  using Block = typename time_blocks::Vector<Width>::Type;
  using Bits = typename time_blocks::Vector<Width>::Bits;
  using Reals = typename time_blocks::Vector<Width>::Reals;
  using Array = std::array<std::int64_t, Width>;

  /// For a formula that is written for one rank. The compiler vectorises the loop.
  template <typename Make>
  [[gnu::always_inline]] static Block each(const Make& make) {
    Array times;
#ifndef __clang__
#pragma GCC unroll 1  // Unrolled first, it would not be vectorised.
#else
#pragma clang loop vectorize_width(Width) unroll(disable)
#endif
    for (std::size_t i = 0; i < Width; ++i) {
      times[i] = make(i);
    }
    return load(times.data());
  }
  [[gnu::always_inline]] static Array items(Block block) {
    Array times;
    store(times.data(), block);
    return times;
  }
  [[gnu::always_inline]] static Block all(Time time) { return Block{} + time.count(); }
  template <typename Items = Block>
  [[gnu::always_inline]] static Items load(const void* times) {
    Items block;
    std::memcpy(&block, times, sizeof(block));
    return block;
  }
  [[gnu::always_inline]] static void store(void* times, Block block) {
    std::memcpy(times, &block, sizeof(block));
  }
  [[gnu::always_inline]] static Block later(Block a, Block b) { return a > b ? a : b; }
  [[gnu::always_inline]] static Block earlier(Block a, Block b) { return a < b ? a : b; }
  /// Stops at time_limit, which the run then refuses.
  [[gnu::always_inline]] static Block sum(Block a, Block b) {
    return earlier(a + b, all(time_limit));
  }
  [[gnu::always_inline]] static Time latest(Block block) {
    if constexpr (Width == 8) {
      block = later(block, __builtin_shufflevector(block, block, 4, 5, 6, 7, 0, 1, 2, 3));
      block = later(block, __builtin_shufflevector(block, block, 2, 3, 0, 1, 6, 7, 4, 5));
      return Time(later(block, __builtin_shufflevector(block, block, 1, 0, 3, 2, 5, 4, 7, 6))[0]);
    } else if constexpr (Width == 4) {
      block = later(block, __builtin_shufflevector(block, block, 2, 3, 0, 1));
      return Time(later(block, __builtin_shufflevector(block, block, 1, 0, 3, 2))[0]);
    } else {
      return Time(block);
    }
  }
  [[gnu::always_inline]] static bool has_negative(Block block) {
    if constexpr (Width == 8) {
      using Signs = std::int8_t __attribute__((vector_size(8)));
      return std::bit_cast<std::uint64_t>(__builtin_convertvector(block >> 63, Signs)) != 0;
    } else if constexpr (Width == 4) {
      block |= __builtin_shufflevector(block, block, 2, 3, 0, 1);
      return (block[0] | block[1]) < 0;
    } else {
      return block < 0;
    }
  }

  // AVX2 cannot convert between 64-bit integers and doubles. From 2^52 to 2^53, though, the low
  // bits of a double count whole numbers.

  /// As the scalar unit_interval.
  [[gnu::always_inline]] static Reals unit_interval(Bits bits) {
    const Reals high = reals_of(bits >> 32);
    const Reals low = reals_of((bits & 0xffff'ffff) >> 11);
    return (high * 0x1p21 + low) * 0x1p-53;
  }
  [[gnu::always_inline]] static bool can_round(Reals picoseconds) {
    return !has_negative(picoseconds >= 0 && picoseconds < counting_base ? Block{} : Block{} - 1);
  }
  /// As round_to_time, if can_round.
  [[gnu::always_inline]] static Block rounded(Reals picoseconds) {
    const Reals shifted = picoseconds + counting_base;  // A half goes to the even neighbour.
    const Block whole = load(&shifted) - std::bit_cast<std::int64_t>(counting_base);
    return picoseconds - (shifted - counting_base) < 0.5 ? whole : whole + 1;
  }

 private:
  static constexpr double counting_base = 0x1p52;

  [[gnu::always_inline]] static Reals reals_of(Bits small) {
    const Bits shifted = small | std::bit_cast<std::uint64_t>(counting_base);
    return load<Reals>(&shifted) - counting_base;
  }
};

namespace time_blocks {

// Each of these has its own copy of all that it calls, compiled for its instructions. g++ needs
// `flatten` for that, and clang `always_inline`.

template <typename Worker, typename Task>
[[gnu::flatten, gnu::noinline]] void run_portably(const Task& task) {
  Worker(task).run();
}

#ifdef __x86_64__
template <typename Worker, typename Task>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(const Task& task) {
  Worker(task).run();
}

template <typename Worker, typename Task>
[[gnu::flatten, gnu::target("avx512f,avx512dq,avx512vl")]] void run_with_avx512(const Task& task) {
  Worker(task).run();
}
#endif

}  // namespace time_blocks

/// Calls Worker<Width>(task).run() with the widest blocks that divide the ranks evenly.
template <template <std::size_t> typename Worker, typename Task>
void run_in_blocks([[maybe_unused]] VectorInstructions instructions, std::size_t ranks,
                   const Task& task) {
  if (ranks % 4 != 0) {
    return time_blocks::run_portably<Worker<1>>(task);
  }
#ifdef __x86_64__
  if (instructions == VectorInstructions::avx512) {
    return ranks % 8 == 0 ? time_blocks::run_with_avx512<Worker<8>>(task)
                          : time_blocks::run_with_avx512<Worker<4>>(task);
  }
  if (instructions == VectorInstructions::avx2) {
    return time_blocks::run_with_avx2<Worker<4>>(task);
  }
#endif
  time_blocks::run_portably<Worker<4>>(task);
}

}  // namespace rankcast
