// The time at a level or above is the length of a union of intervals. That depends only on their
// starts in order and their ends in order, whichever belong together. Rows come nearly in the order
// of time, so an insertion sort of whole blocks of ranks orders both.

#include "results/analysis/time_by_level.h"

#include <algorithm>
#include <utility>

namespace rankcast {
namespace {

struct UnionTask {
  const CellTimes& times;
  std::span<const NodeLevels> rows;
  std::uint32_t level;
  Time* lengths;  ///< By column.
  Time* scratch;  ///< For 16 times in each row, and in two more.
};

template <std::size_t Width>
class UnionMeasurer : TimeBlocks<Width> {
 public:
  [[gnu::always_inline]] explicit UnionMeasurer(const UnionTask& task)
      : task_(task), starts_(task.scratch), ends_(starts_ + (task.rows.size() + 2) * Width) {}

  [[gnu::always_inline]] void run() {
    for (std::size_t column = 0; column < task_.times.columns; column += Width) {
      const std::size_t end = collect(column);
      if (exchanges_left_ < 0) {
        sort_each_rank(starts_, end);
        sort_each_rank(ends_, end);
      }
      Block total{};
      for (std::size_t at = Width; at < end; at += Width) {
        total += load(ends_ + at) - later(load(starts_ + at), load(ends_ + at - Width));
      }
      store(task_.lengths + column, total);
    }
  }

 private:
  using Blocks = TimeBlocks<Width>;
  using Block = typename Blocks::Block;
  using Blocks::has_negative;
  using Blocks::later;
  using Blocks::load;
  using Blocks::store;

  /// Both lists begin with zeros. Returns where they end.
  [[gnu::always_inline]] std::size_t collect(std::size_t column) {
    const CellTimes& times = task_.times;
    const Time* const reached = times.reached.data();
    const Time* const start = times.start.data();
    const Time* const end = times.end.data();
    const std::size_t columns = times.columns;
    const std::uint32_t level = task_.level;
    exchanges_left_ = 32 * std::ssize(task_.rows);
    // The last entries are stored only when another follows.
    std::size_t last = Width;
    Block last_start{};
    Block last_end{};
    store(starts_, Block{});
    store(ends_, Block{});
    for (const NodeLevels row : task_.rows) {
      const std::size_t at = std::exchange(column, column + columns);
      if (row.reached < level && row.started < level) {
        continue;
      }
      const Block from = load((row.reached >= level ? reached : start) + at);
      const Block until = load((row.started >= level ? end : start) + at);
      if (!has_negative((from - last_start) | (last_end - from)) && exchanges_left_ >= 0) {
        last_end = later(last_end, until);
        continue;
      }
      store(starts_ + last, last_start);
      store(ends_ + last, last_end);
      last += Width;
      const bool is_in_order = !has_negative((from - last_start) | (until - last_end));
      last_start = is_in_order ? from : insert(starts_ + last, from);
      last_end = is_in_order ? until : insert(ends_ + last, until);
    }
    store(starts_ + last, last_start);
    store(ends_ + last, last_end);
    return last + Width;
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
  Time* const starts_;
  Time* const ends_;
  std::int64_t exchanges_left_ = 0;
};

}  // namespace

std::vector<Time> time_by_level(const CellTimes& times, std::span<const NodeLevels> rows,
                                std::size_t levels, std::vector<Time>& scratch) {
  const std::size_t columns = times.columns;
  std::vector<std::uint8_t> is_used(levels);
  for (const NodeLevels row : rows) {
    is_used[row.reached] = is_used[row.started] = 1;
  }
  scratch.resize(std::max(scratch.size(), 16 * (rows.size() + 2)));
  // First the time at each level or above, and then the differences.
  std::vector<Time> spent((levels + 1) * columns);
  for (std::size_t level = levels - 1; level > 0; --level) {
    Time* const lengths = &spent[level * columns];
    if (is_used[level] != 0) {
      run_in_blocks<UnionMeasurer>(
          times.instructions, columns,
          UnionTask{times, rows, static_cast<std::uint32_t>(level), lengths, scratch.data()});
    } else {
      std::copy_n(lengths + columns, columns, lengths);
    }
  }
  std::ranges::copy(times.finish, spent.begin());
  for (std::size_t at = 0; at < levels * columns; ++at) {
    spent[at] -= spent[at + columns];
  }
  spent.resize(levels * columns);
  return spent;
}

}  // namespace rankcast
