// The time at a level or above is the length of a union of intervals. That depends only on their
// starts in order and their ends in order, whichever belong together. Rows come nearly in the order
// of time, so an insertion sort of whole blocks of ranks orders both. Each level adds its intervals
// to the union of those above it, which soon has few gaps left.

#include "results/analysis/time_by_level.h"

#include <algorithm>
#include <utility>

namespace rankcast {
namespace {

struct UnionTask {
  const CellTimes& times;
  std::span<const std::vector<LevelRows::Span>> spans;  ///< By level.
  Time* lengths;                                        ///< By level x columns + column.
  Time* scratch;                                        ///< For four lists.
  std::size_t list_size;
};

template <std::size_t Width>
class UnionMeasurer : TimeBlocks<Width> {
 public:
  [[gnu::always_inline]] explicit UnionMeasurer(const UnionTask& task)
      : task_(task),
        above_{task.scratch, task.scratch + task.list_size},
        union_{task.scratch + 2 * task.list_size, task.scratch + 3 * task.list_size} {}

  [[gnu::always_inline]] void run() {
    const std::size_t columns = task_.times.columns;
    for (std::size_t column = 0; column < columns; column += Width) {
      union_.end = Width;
      Block length{};
      for (std::size_t level = task_.spans.size() - 1; level > 0; --level) {
        if (!task_.spans[level].empty()) {
          std::swap(above_, union_);
          unite(task_.spans[level], column);
          length = measure();
        }
        store(task_.lengths + level * columns + column, length);
      }
    }
  }

 private:
  using Blocks = TimeBlocks<Width>;
  using Block = typename Blocks::Block;
  using Blocks::has_negative;
  using Blocks::later;
  using Blocks::load;
  using Blocks::store;

  /// Both lists begin with a block of zeros.
  struct Intervals {
    Time* starts;
    Time* ends;
    std::size_t end = Width;
  };

  [[gnu::always_inline]] void unite(std::span<const LevelRows::Span> spans, std::size_t column) {
    const CellTimes& times = task_.times;
    const Time* const reached = times.reached.data() + column;
    const Time* const start = times.start.data() + column;
    const Time* const end = times.end.data() + column;
    const std::size_t columns = times.columns;
    const Intervals above = above_;
    Time* const starts = union_.starts;
    Time* const ends = union_.ends;
    exchanges_left_ = 32 * static_cast<std::int64_t>(spans.size() + above.end / Width);
    // The last entries are stored only when another follows.
    std::size_t last = Width;
    Block last_start{};
    Block last_end{};
    store(starts, Block{});
    store(ends, Block{});
    const auto add = [&](const Time* first, const Time* second) __attribute__((always_inline)) {
      const Block from = load(first);
      const Block until = load(second);
      if (!has_negative((from - last_start) | (last_end - from)) && exchanges_left_ >= 0) {
        last_end = later(last_end, until);
        return;
      }
      store(starts + last, last_start);
      store(ends + last, last_end);
      last += Width;
      const bool is_in_order = !has_negative((from - last_start) | (until - last_end));
      last_start = is_in_order ? from : insert(starts + last, from);
      last_end = is_in_order ? until : insert(ends + last, until);
    };
    std::size_t next = Width;
    for (const LevelRows::Span span : spans) {
      const Time* const from = (span.has_wait ? reached : start) + span.row * columns;
      for (; next < above.end && above.starts[next] <= *from; next += Width) {
        add(above.starts + next, above.ends + next);
      }
      add(from, (span.has_work ? end : start) + span.row * columns);
    }
    for (; next < above.end; next += Width) {
      add(above.starts + next, above.ends + next);
    }
    store(starts + last, last_start);
    store(ends + last, last_end);
    union_.end = last + Width;
    if (exchanges_left_ < 0) {
      sort_each_rank(starts, union_.end);
      sort_each_rank(ends, union_.end);
    }
  }

  [[nodiscard, gnu::always_inline]] Block measure() const {
    Block total{};
    for (std::size_t at = Width; at < union_.end; at += Width) {
      total +=
          load(union_.ends + at) - later(load(union_.starts + at), load(union_.ends + at - Width));
    }
    return total;
  }

  /// Returns the new last entry.
  [[gnu::always_inline]] Block insert(Time* end, Block block) {
    Time* place = end;
    for (Block before = load(place - Width); has_negative(block - before) && --exchanges_left_ >= 0;
         before = load(place - Width)) {
      store(place, later(before, block));
      block = Blocks::earlier(before, block);
      place -= Width;
    }
    store(place, block);
    return load(end);
  }

  /// For rows that are far from the order of time.
  [[gnu::noinline]] static void sort_each_rank(Time* list, std::size_t end) {
    std::vector<Time> own(end / Width);
    for (std::size_t rank = 0; rank < Width; ++rank) {
      for (std::size_t index = 0; index < own.size(); ++index) {
        own[index] = list[index * Width + rank];
      }
      std::ranges::sort(own);
      for (std::size_t index = 0; index < own.size(); ++index) {
        list[index * Width + rank] = own[index];
      }
    }
  }

  const UnionTask& task_;
  Intervals above_;
  Intervals union_;
  std::int64_t exchanges_left_ = 0;
};

}  // namespace

LevelRows::LevelRows(std::span<const NodeLevels> rows, std::size_t levels) : spans_(levels) {
  const auto add = [&](std::uint32_t level, Span span) {
    if (level > 0) {
      spans_[level].push_back(span);
      ++span_count_;
    }
  };
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    const auto [reached, started] = rows[row];
    add(reached, {row, true, started >= reached});
    add(started == reached ? 0 : started, {row, reached > started, true});
  }
}

std::vector<Time> LevelRows::time_by_level(const CellTimes& times,
                                           std::vector<Time>& scratch) const {
  constexpr std::size_t widest_block = 8;
  const std::size_t columns = times.columns;
  const std::size_t levels = spans_.size();
  const std::size_t list_size = widest_block * (span_count_ + levels + 1);
  scratch.resize(std::max(scratch.size(), 4 * list_size));
  // First the time at each level or above, and then the differences.
  std::vector<Time> spent((levels + 1) * columns);
  run_in_blocks<UnionMeasurer>(times.instructions, columns,
                               UnionTask{times, spans_, spent.data(), scratch.data(), list_size});
  std::ranges::copy(times.finish, spent.begin());
  for (std::size_t at = 0; at < levels * columns; ++at) {
    spent[at] -= spent[at + columns];
  }
  spent.resize(levels * columns);
  return spent;
}

}  // namespace rankcast
