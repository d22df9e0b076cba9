#include "plan/proof/hangs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "plan/proof/control_flow_runner.h"

namespace rankcast::plan {
namespace {

/// Bounds the search for a hang to about a second and 100 MiB.
constexpr std::size_t contest_budget = 10'000'000;

std::optional<std::string> hang_with(const StepRelations& links, std::uint32_t chunks_per_message) {
  const std::uint32_t depth = links.flat().plan->messaging.depth;
  ControlFlowRunner runner(links, {.depth = depth, .chunks_per_message = chunks_per_message});
  Progress progress = runner.start();
  runner.settle(progress);
  if (runner.finished(progress)) {
    return std::nullopt;
  }
  return fmt::format("with room for {} on a connection, {}", counted(depth, "message"),
                     runner.describe_hang(progress));
}

}  // namespace

bool check_contests(const StepRelations& links, Faults& faults) {
  if (std::ranges::none_of(links.semaphores(), &Semaphore::contested)) {
    return true;
  }
  ControlFlowRunner runner(links, {.holds_contests = true});
  const std::size_t lanes = links.flat().lanes.size();
  const std::size_t state_size = lanes + links.connections().size() + links.semaphores().size();
  std::set<std::vector<std::uint32_t>> seen;
  std::vector<Progress> open{runner.start()};
  for (std::size_t work = 0; !open.empty();) {
    Progress progress = std::move(open.back());
    open.pop_back();
    runner.settle(progress);
    if (runner.finished(progress) || !seen.insert(progress.next_step).second) {
      continue;
    }
    const std::size_t before = open.size();
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
      if (runner.is_ready(progress, lane)) {
        runner.advance(open.emplace_back(progress), lane);
        if (work += state_size; work > contest_budget) {
          return false;
        }
      }
    }
    if (open.size() == before) {
      faults.add(FaultKind::deadlock,
                 "in one order of taking a shared semaphore, " + runner.describe_hang(progress));
      break;
    }
  }
  return true;
}

std::optional<SizeHang> check_depth(const StepRelations& links, Faults& faults) {
  const Unrolled& flat = links.flat();
  const Plan& plan = *flat.plan;
  if (plan.messaging.depth == 0 || links.connections().empty()) {
    return std::nullopt;
  }
  // Finer messages only fill connections sooner, so one chunk each is the worst case. More tiles
  // add nothing: each starts from empty connections.
  const bool splits = plan.messaging.message_bytes != Bytes::max();
  std::optional<std::string> cycle = hang_with(links, splits ? 1 : nobody);
  if (!cycle) {
    return std::nullopt;
  }
  if (const std::optional<std::string> always = hang_with(links, nobody)) {
    faults.add(FaultKind::fifo_deadlock, "at every size, " + *always);
    return std::nullopt;
  }
  std::uint32_t hangs = 1;
  std::uint32_t ends = std::ranges::max(flat.steps, {}, &FlatStep::amount).amount;
  while (ends - hangs > 1) {
    const std::uint32_t middle = hangs + (ends - hangs) / 2;
    if (std::optional<std::string> found = hang_with(links, middle)) {
      hangs = middle;
      cycle = std::move(found);
    } else {
      ends = middle;
    }
  }
  return SizeHang{plan.messaging.message_bytes / ends * plan.chunks, *cycle};
}

}  // namespace rankcast::plan
