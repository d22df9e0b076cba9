#include "plan/proof/races.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "plan/proof/control_flow_runner.h"

namespace rankcast::plan {
namespace {

/// In steps: a few seconds.
constexpr std::uint64_t replay_budget = 200'000'000;

bool is_relaxed(const FlatStep& step) {
  return (step.kind == StepKind::signal && !step.as<Signal>().orders_memory) ||
         (step.kind == StepKind::wait && !step.as<Wait>().orders_memory);
}

}  // namespace

RaceFinder::RaceFinder(const StepRelations& links, std::span<const std::uint32_t> order)
    : links_(links),
      flat_(links.flat()),
      order_(order),
      shares_semaphores_(std::ranges::any_of(links.semaphores(), &Semaphore::shared)),
      weak_memory_(flat_.plan->needs_fences || std::ranges::any_of(flat_.steps, is_relaxed)) {}

OrderGraph& RaceFinder::graph(MemoryModel model) {
  if (!sequential_) {
    in_turn_.assign(links_.semaphores().size(), true);
    do {
      sequential_.emplace(links_, order_, MemoryModel::sequential, in_turn_);
    } while (shares_semaphores_ && sequential_->withdraw(in_turn_));
  }
  if (model == MemoryModel::fenced && !fenced_) {
    fenced_.emplace(links_, order_, model, in_turn_);
  }
  return model == MemoryModel::fenced ? *fenced_ : *sequential_;
}

bool RaceFinder::waits_take_turns() {
  std::vector<std::uint32_t> last_wait(links_.semaphores().size(), nobody);
  return !shares_semaphores_ || std::ranges::all_of(order_, [&](std::uint32_t index) {
    if (flat_.steps[index].kind != StepKind::wait) {
      return true;
    }
    const std::uint32_t last =
        std::exchange(last_wait[links_.semaphore_of(flat_.steps[index])], index);
    return last == nobody || flat_.steps[last].lane == flat_.steps[index].lane ||
           graph(MemoryModel::sequential).precedes(last, index, false);
  });
}

std::uint64_t RaceFinder::searched() const {
  return replayed_ + (sequential_ ? sequential_->searched() : 0) +
         (fenced_ ? fenced_->searched() : 0);
}

std::optional<bool> RaceFinder::needs(std::uint32_t later, std::uint32_t earlier) {
  if (!shares_semaphores_) {
    return false;  // The graph misses nothing.
  }
  if (!reach_without_.contains(earlier)) {
    if (replayed_ > replay_budget) {
      return std::nullopt;
    }
    replayed_ += flat_.steps.size() + flat_.lanes.size();
    ControlFlowRunner runner(links_, {.withheld = earlier});
    Progress progress = runner.start();
    runner.settle(progress);
    reach_without_[earlier] = std::move(progress.next_step);
  }
  return reach_without_[earlier][flat_.steps[later].lane] <= later;
}

void RaceFinder::check(Dataflow& dataflow, const MemoryMap& map, Faults& faults,
                       std::vector<std::string>& warnings) {
  // Data that flows from a read into a write orders them, provided that each read on the way
  // follows its own write. Those conflicts never rely on this shortcut.
  const bool follows_data = !weak_memory_ && !dataflow.conflicts().empty();
  if (follows_data) {
    dataflow.values().index_flows();
  }
  bool warned = false;
  for (const Conflict& conflict : dataflow.conflicts()) {
    const bool writes = conflict.earlier_writes();
    if (follows_data && !writes && dataflow.values().flows_into(conflict.read, conflict.written)) {
      continue;
    }
    const auto pair = [&] {
      return fmt::format("{} {} {}, which {} {}", flat_.describe(conflict.earlier),
                         writes ? "writes" : "reads", map.describe(conflict.cell),
                         flat_.describe(conflict.later), writes ? "also touches" : "writes");
    };
    if (!graph(MemoryModel::sequential).precedes(conflict.earlier, conflict.later, writes)) {
      if (const std::optional<bool> ordered = needs(conflict.later, conflict.earlier);
          ordered != true) {
        faults.add(FaultKind::race, pair() + (ordered ? ", in no fixed order"
                                                      : ", in an order too costly to prove"));
      }
      if (!faults.wants(FaultKind::race)) {
        return;
      }
    } else if (weak_memory_ && !warned &&
               !graph(MemoryModel::fenced).precedes(conflict.earlier, conflict.later, writes)) {
      warned = true;
      warnings.push_back(pair() +
                         "; a GPU may reorder them, because a nop is missing between them "
                         "or their signal is relaxed");
    }
  }
  check_results(dataflow, map, warnings);
}

void RaceFinder::check_results(const Dataflow& dataflow, const MemoryMap& map,
                               std::vector<std::string>& warnings) {
  for (const RemoteResult& result : dataflow.remote_results()) {
    bool awaited = graph(MemoryModel::sequential).precedes_end(result.step, result.owner);
    for (std::uint32_t lane = flat_.first_lane[result.owner];
         !awaited && lane < flat_.first_lane[result.owner + 1]; ++lane) {
      const FlatLane& steps = flat_.lanes[lane];
      awaited = steps.end > steps.first && needs(steps.end - 1, result.step) != false;
    }
    if (!awaited) {
      warnings.push_back(fmt::format("gpu {} can finish before {} has written {}", result.owner,
                                     flat_.describe(result.step), map.describe(result.cell)));
      return;
    }
  }
}

}  // namespace rankcast::plan
