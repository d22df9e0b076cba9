#include "workload/generator/script.h"

#include "workload/generator/setup/checks.h"

namespace rankcast::generator {

void Script::launch(Kernel kernel, bool is_weight_gradient) {
  if (takes(is_weight_gradient)) {
    kernel.recomputed = is_recomputing_;
    actions_.push_back({.kernel = kernel, .block = block_});
    host_work(kernel.count * launch_cost_, is_weight_gradient);
  }
}

void Script::host_work(double launches, bool is_weight_gradient) {
  launches_ += takes(is_weight_gradient) && is_issuing_ && !is_graphed_ ? launches : 0;
}

void Script::host_stall(double launches) { stalls_ += takes(false) && !is_graphed_ ? launches : 0; }

Started Script::start(const Exchange& exchange, Started after) {
  if (!takes(false) || size_of(exchange.axis) == 1 ||
      (exchange.bytes == 0 && !exchange.pair_sizes)) {
    return after;
  }
  host_work(1);
  actions_.push_back({.kind = Action::Kind::start_exchange, .other = after, .exchange = exchange});
  return actions_.size() - 1;
}

Started Script::start_host_copy(double bytes) {
  host_work(1);
  actions_.push_back({.kind = Action::Kind::start_copy,
                      .kernel = {.kind = Kernel::Kind::host_copy, .bytes = checked_bytes(bytes)}});
  return actions_.size() - 1;
}

void Script::begin_issue() {
  is_issuing_ = true;
  launches_ = 0;
  actions_.push_back({.kind = Action::Kind::begin_issue});
}

void Script::end_issue() {
  is_issuing_ = false;
  actions_.push_back({.kind = Action::Kind::end_issue});
}

void Script::mark(Action::Kind kind, Started other) {
  if (other) {
    actions_.push_back({.kind = kind, .other = other});
  }
}

}  // namespace rankcast::generator
