#include "results/analysis/accounting.h"

#include <algorithm>

#include "results/analysis/prefetch.h"

namespace rankcast {
namespace {

enum Spending : std::uint8_t { on_other, on_waiting, on_transfer, on_compute, on_overlap };

/// By computing * 4 + communicating * 2 + waiting. Tables spare the loop its unpredictable
/// branches.
constexpr std::array<Spending, 8> spending_of = {on_other,   on_waiting, on_transfer, on_transfer,
                                                 on_compute, on_compute, on_overlap,  on_overlap};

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

constexpr auto count_changes = [] {
  std::array<CountChange, 64> changes{};
  changes[change_index(NodeKind::compute, NodePhase::started, false)] = {.computing = 1};
  changes[change_index(NodeKind::compute, NodePhase::finished, false)] = {.computing = -1};
  for (const bool on_cpu : {false, true}) {
    for (const NodeKind kind : {NodeKind::collective, NodeKind::receive}) {
      changes[change_index(kind, NodePhase::reached, on_cpu)] = {.waiting = 1};
      changes[change_index(kind, NodePhase::started, on_cpu)] = {.waiting = -1, .communicating = 1};
      changes[change_index(kind, NodePhase::finished, on_cpu)] = {.communicating = -1};
    }
    changes[change_index(NodeKind::send, NodePhase::started, on_cpu)] = {.communicating = 1};
    changes[change_index(NodeKind::send, NodePhase::finished, on_cpu)] = {.communicating = -1};
  }
  return changes;
}();

}  // namespace

void Accounting::on_nodes(std::span<const NodeEvent> events) {
  prefetch_ranks(events, ranks_);
  for (const NodeEvent& event : events) {
    Ledger& ledger = ranks_[event.rank.index()];
    const int state = (ledger.computing > 0 ? 4 : 0) + (ledger.communicating > 0 ? 2 : 0) +
                      (ledger.waiting > 0 ? 1 : 0);
    ledger.spent[spending_of[state]] += event.time - ledger.latest;
    ledger.latest = event.time;
    const CountChange change = count_changes[change_index(event.kind, event.phase, event.on_cpu)];
    ledger.computing += change.computing;
    ledger.waiting += change.waiting;
    ledger.communicating += change.communicating;
  }
}

void Accounting::unfold(const Unfolding& unfolding) {
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    ranks_[rank] = ranks_[unfolding.rank_twin[rank].index()];
  }
}

RankAccount Accounting::of(Rank rank) const {
  const Ledger& ledger = ranks_[rank.index()];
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
