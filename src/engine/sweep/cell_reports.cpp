#include "engine/sweep/cell_reports.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace rankcast::engine {
namespace {

/// An order in which cells with the same times are neighbours: those of one sort with equal tables.
bool comes_before(const SweptCell* a, const SweptCell* b) {
  if (a->sort != b->sort || a->sort == none) {
    return a->sort == b->sort ? a < b : a->sort < b->sort;
  }
  return std::memcmp(a->columns.table, b->columns.table, a->table().size_bytes()) < 0;
}

bool can_be_packed(const SweptCell& a, const SweptCell& b) {
  const auto traits = [](const SweptCell& cell) {
    const RankColumns& own = cell.columns;
    return std::tie(cell.plan, own.count, own.call_blocks, own.jitter, own.speeds);
  };
  return a.width() % 4 != 0 && a.width() < packed_cells && a.columns.speeds == nullptr &&
         traits(a) == traits(b);
}

class CellReporter {
 public:
  CellReporter(const Cells& cells, const SweptRun& run, Observer& observer)
      : cells_(cells), run_(run), observer_(observer) {}

  void report_all() {
    std::vector<const SweptCell*> sorted;
    sorted.reserve(cells_.cells.size());
    for (const SweptCell& cell : cells_.cells) {
      sorted.push_back(&cell);
    }
    std::ranges::stable_sort(sorted, comes_before);
    for (const SweptCell* cell : sorted) {
      if (distinct_.empty() || comes_before(distinct_.back(), cell)) {
        if (distinct_.size() == packed_cells ||
            (!distinct_.empty() && !can_be_packed(*distinct_.back(), *cell))) {
          report();
        }
        distinct_.push_back(cell);
      }
      reported_.push_back({{cell->columns.ranks, cell->width()}, cell->group});
      reported_.back().first_column = distinct_.size() - 1;
      if (cell->group.valid()) {
        reported_.back().calls = cells_.planned(cell->group).calls;
      }
    }
    report();
  }

 private:
  void report() {
    const SweepPlan& plan = *distinct_.front()->plan;
    const RankColumns columns = distinct_.size() == 1 ? distinct_.front()->columns : pack();
    cells_.kernel.replay(plan, plan.segments, columns, frame_, 0);
    finish_.clear();
    for (std::size_t column = 0; column < columns.count; ++column) {
      finish_.push_back(finish_of(plan, columns, column));
    }
    const std::size_t times = plan.steps.size() * columns.count;
    observer_.on_cells(
        {run_, plan.rows, reported_, columns.count, columns.is_packed ? packed_cells : 1,
         std::span(frame_.reached).first(times), std::span(frame_.start).first(times),
         std::span(frame_.end).first(times), finish_, cells_.kernel.instructions()});
    distinct_.clear();
    reported_.clear();
    if (const auto& progress = cells_.run.options.progress; progress && ++reports_ % 64 == 0) {
      progress(run_.finish(), ~std::uint64_t{0});
    }
  }

  /// The last cell fills the columns that are left over.
  RankColumns pack() {
    distinct_.resize(packed_cells, distinct_.back());
    const SweptCell& first = *distinct_.front();
    const std::size_t calls = reported_.front().calls.size();
    RankColumns columns = first.columns;
    columns.count = columns.stride = packed_cells * first.width();
    columns.is_packed = true;
    columns.table = interleave(table_, &RankColumns::table, first.table().size());
    columns.call_ends = interleave(call_ends_, &RankColumns::call_ends, calls * first.width());
    columns.ranks = interleave(ranks_, &RankColumns::ranks, first.width());
    columns.compute_scales = interleave(scales_, &RankColumns::compute_scales, first.width());
    columns.jitter_streams = interleave(streams_, &RankColumns::jitter_streams, first.width());
    return columns;
  }

  template <typename Item, typename Pointer>
  Item* interleave(std::vector<Item>& items, Pointer RankColumns::* source, std::size_t count) {
    items.resize(count * packed_cells);
    for (std::size_t cell = 0; cell < packed_cells; ++cell) {
      const Item* const own = distinct_[cell]->columns.*source;
      for (std::size_t index = 0; index < count; ++index) {
        items[index * packed_cells + cell] = own[index];
      }
    }
    return items.data();
  }

  const Cells& cells_;
  const SweptRun& run_;
  Observer& observer_;
  std::vector<const SweptCell*> distinct_;  ///< Those whose times the next report has.
  std::vector<Cell> reported_;
  std::size_t reports_ = 0;
  Frame frame_;
  std::vector<Time> finish_;
  // Of packed cells.
  std::vector<Time> table_;
  std::vector<Time> call_ends_;
  std::vector<Rank> ranks_;
  std::vector<double> scales_;
  std::vector<std::uint64_t> streams_;
};

}  // namespace

Time finish_of(const SweepPlan& plan, const RankColumns& columns, std::size_t column) {
  Time finish;
  for (const std::uint32_t step : plan.last_steps) {
    finish = std::max(finish, columns.table[plan.steps[step].kept_end * columns.stride + column]);
  }
  return finish;
}

void report_cells(const Cells& cells, const SweptRun& run, Observer& observer) {
  CellReporter(cells, run, observer).report_all();
}

}  // namespace rankcast::engine
