#include "results/analysis/accounting.h"

#include <algorithm>

#include "engine/contract/twins.h"
#include "results/analysis/prefetch.h"

namespace rankcast {
namespace {

/// A set of the things that a rank can do at once.
using Activities = std::uint8_t;

constexpr Activities is_waiting = 1;  ///< For the peers of a collective or a receive.
constexpr Activities is_communicating = 2;
constexpr Activities is_computing = 4;  ///< On the GPU.
constexpr std::size_t activity_kinds = 3;
constexpr std::size_t activity_sets = 1U << activity_kinds;

/// What a node makes its rank do until it starts, and from then on.
struct NodeActivities {
  Activities reached = 0;
  Activities started = 0;
};

constexpr NodeActivities activities_of(NodeKind kind, bool on_cpu) {
  switch (kind) {
    case NodeKind::compute:
      return {0, on_cpu ? Activities{0} : is_computing};
    case NodeKind::collective:
    case NodeKind::receive:
      return {is_waiting, is_communicating};
    case NodeKind::send:
      return {0, is_communicating};
    default:
      return {};
  }
}

enum Spending : std::uint8_t { on_other, on_waiting, on_transfer, on_compute, on_overlap };

/// By Activities. Tables spare the loop its unpredictable branches.
constexpr std::array<Spending, activity_sets> spending_of = {
    on_other, on_waiting, on_transfer, on_transfer, on_compute, on_compute, on_overlap, on_overlap};

struct CountChange {
  std::int8_t computing = 0;
  std::int8_t waiting = 0;
  std::int8_t communicating = 0;
  std::int8_t padding = 0;
};

constexpr std::size_t change_index(NodeKind kind, NodePhase phase, bool on_cpu) {
  return static_cast<std::size_t>(kind) * 8 + static_cast<std::size_t>(phase) * 2 +
         (on_cpu ? 1 : 0);
}

constexpr CountChange change_between(Activities before, Activities after) {
  const auto change = [&](Activities one) {
    return static_cast<std::int8_t>(((after & one) != 0 ? 1 : 0) - ((before & one) != 0 ? 1 : 0));
  };
  return {change(is_computing), change(is_waiting), change(is_communicating)};
}

constexpr auto count_changes = [] {
  std::array<CountChange, 64> changes{};
  for (const bool on_cpu : {false, true}) {
    for (const NodeKind kind :
         {NodeKind::compute, NodeKind::collective, NodeKind::send, NodeKind::receive}) {
      const auto [reached, started] = activities_of(kind, on_cpu);
      changes[change_index(kind, NodePhase::reached, on_cpu)] = change_between(0, reached);
      changes[change_index(kind, NodePhase::started, on_cpu)] = change_between(reached, started);
      changes[change_index(kind, NodePhase::finished, on_cpu)] = change_between(started, 0);
    }
  }
  return changes;
}();

}  // namespace

void Accounting::on_nodes(std::span<const NodeEvent> events) {
  prefetch_ranks(events, ranks_);
  for (const NodeEvent& event : events) {
    Ledger& ledger = ranks_[event.rank.index()];
    const int state = (ledger.computing > 0 ? is_computing : 0) +
                      (ledger.communicating > 0 ? is_communicating : 0) +
                      (ledger.waiting > 0 ? is_waiting : 0);
    ledger.spent[spending_of[state]] += event.time - ledger.latest;
    ledger.latest = event.time;
    const CountChange change = count_changes[change_index(event.kind, event.phase, event.on_cpu)];
    ledger.computing += change.computing;
    ledger.waiting += change.waiting;
    ledger.communicating += change.communicating;
  }
}

void Accounting::on_cells(const CellTimes& times) {
  if (rows_of_ != &times.program) {
    rows_of_ = &times.program;
    std::vector<NodeLevels> spending;
    std::vector<NodeLevels> transfers;
    for (const SweptRows::Row& row : times.program.rows) {
      const auto [reached, started] = activities_of(row.kind, row.on_cpu);
      spending.push_back({spending_of[reached], spending_of[started]});
      transfers.push_back({0, started == is_communicating ? 1U : 0U});
    }
    spending_ = LevelRows(spending, on_overlap);
    transfers_ = LevelRows(transfers, 2);
  }
  const std::vector<Time> spent = spending_.time_by_level(times, scratch_);
  const std::vector<Time> transfers = transfers_.time_by_level(times, scratch_);
  for (const Cell& cell : times.cells) {
    for (std::size_t place = 0; place < cell.ranks.size(); ++place) {
      const std::size_t column = times.column(cell, place);
      Ledger& ledger = ranks_[cell.ranks[place].index()] = {.latest = times.finish[column]};
      for (std::size_t level = 0; level < on_overlap; ++level) {
        ledger.spent[level] = spent[level * times.columns + column];
      }
      ledger.spent[on_overlap] = transfers[times.columns + column] - ledger.spent[on_transfer];
      ledger.spent[on_compute] -= ledger.spent[on_overlap];
    }
  }
}

RankAccount Accounting::of(Rank rank) const {
  const Ledger& ledger = ranks_[(twins_ ? twins_->of_rank[rank.index()] : rank).index()];
  return {.finish = ledger.latest,
          .compute = ledger.spent[on_compute] + ledger.spent[on_overlap],
          .exposed_comm = ledger.spent[on_waiting] + ledger.spent[on_transfer],
          .other = ledger.spent[on_other],
          .waiting = ledger.spent[on_waiting],
          .hidden_comm = ledger.spent[on_overlap]};
}

Time Accounting::finish() const {
  Time latest;
  for (const Ledger& ledger : ranks_) {
    latest = std::max(latest, ledger.latest);
  }
  return latest;
}

}  // namespace rankcast
