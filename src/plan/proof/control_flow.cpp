#include "plan/proof/control_flow.h"

#include "base/error.h"
#include "plan/plan_file.h"
#include "plan/proof/control_flow_runner.h"

namespace rankcast::plan {

ControlFlow::ControlFlow(const Plan& plan, Scale scale, Faults& faults)
    : flat_(unroll(plan, scale)), links_(flat_, faults) {
  run(faults);
}

ControlFlow::ControlFlow(const Plan& plan, Scale scale)
    : flat_(unroll(plan, scale)), links_(flat_, own_faults_) {
  run(own_faults_);
  if (!own_faults_.empty()) {
    const Fault& fault = own_faults_.list()[0];
    report_wrong(place_of(plan), std::string(name_of(fault.kind)) + ": " + fault.text,
                 "correct the plan");
  }
}

void ControlFlow::run(Faults& faults) {
  if (!faults.empty()) {
    return;
  }
  order_.reserve(flat_.steps.size());
  // A run in the tightest connections also shows that they never hang it, if it ends.
  if (const Messaging& messaging = flat_.plan->messaging; messaging.depth > 0 &&
                                                          messaging.message_bytes != Bytes::max() &&
                                                          links_.semaphores().empty()) {
    ControlFlowRunner bounded(links_, {.depth = messaging.depth, .chunks_per_message = 1});
    Progress progress = bounded.start();
    bounded.settle(progress, &order_);
    fits_connections_ = bounded.finished(progress);
    if (fits_connections_) {
      return;
    }
    order_.clear();
  }
  ControlFlowRunner runner(links_, {});
  Progress progress = runner.start();
  runner.settle(progress, &order_);
  if (!runner.finished(progress)) {
    faults.add(FaultKind::deadlock, runner.describe_hang(progress));
    return;
  }
  for (const Semaphore& semaphore : links_.semaphores()) {
    released_by_.resize(flat_.steps.size(), nobody);
    std::int64_t needed = -semaphore.initial;
    for (const std::uint32_t wait : semaphore.waits) {
      needed += flat_.steps[wait].amount;
      released_by_[wait] = needed > 0 ? semaphore.signals[needed - 1] : nobody;
    }
  }
}

std::vector<std::uint32_t> ControlFlow::local_causes(std::uint32_t step) const {
  std::vector<std::uint32_t> causes(flat_.awaited(step).begin(), flat_.awaited(step).end());
  if (flat_.steps[step].kind == StepKind::barrier) {
    for (const std::uint32_t partner : links_.partners(step)) {
      if (partner != step && partner > flat_.lanes[flat_.steps[partner].lane].first) {
        causes.push_back(partner - 1);
      }
      causes.insert(causes.end(), flat_.awaited(partner).begin(), flat_.awaited(partner).end());
    }
  }
  return causes;
}

std::uint32_t ControlFlow::releasing_signal(std::uint32_t wait) const { return released_by_[wait]; }

}  // namespace rankcast::plan
