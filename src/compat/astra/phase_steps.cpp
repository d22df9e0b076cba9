#include "compat/astra/phase_steps.h"

#include <bit>
#include <utility>

#include "plan/steps.h"

namespace rankcast::astra {
namespace {

using plan::Expr;
using plan::Step;

/// ASTRA-sim paces ring, direct and halving-doubling with tokens. A member starts with one for
/// each message of its window, and gains one with each message received. A token ripens after the
/// endpoint delay, and a reduction if it carries one; then it launches the next send and receive.
class VisitWriter {
 public:
  VisitWriter(const Visit& visit, std::vector<Step>& steps, plan::Role& role)
      : visit_(visit),
        chunk_phases_(visit.chunk_phases),
        phase_(visit.phase),
        steps_(steps),
        role_(role) {}

  void write() {
    switch (phase_.algorithm) {
      case Algorithm::ring:
        return write_ring();
      case Algorithm::direct:
        return write_direct();
      case Algorithm::halving_doubling:
        return write_halving_doubling();
      case Algorithm::double_binary_tree:
        return write_tree();
    }
  }

 private:
  [[nodiscard]] bool is_all_reduce() const { return phase_.collective == Collective::all_reduce; }
  [[nodiscard]] std::int64_t peers() const { return phase_.size - 1; }
  [[nodiscard]] Bytes share() const {
    return phase_.collective == Collective::all_gather ? phase_.input : phase_.input / phase_.size;
  }

  [[nodiscard]] bool spans_all_members() const { return phase_.size == chunk_phases_.members; }
  [[nodiscard]] Expr coordinate() const {
    return spans_all_members() ? Expr::member() : Expr::member() / phase_.stride % phase_.size;
  }
  [[nodiscard]] Expr member_at(const Expr& place) const {
    return spans_all_members() ? place : Expr::member() + (place - coordinate()) * phase_.stride;
  }
  /// The member that lies `distance` ahead in the chunk's direction.
  [[nodiscard]] Expr ahead(std::int64_t distance) const {
    const bool downward = phase_.queue_of(visit_.chunk) >= phase_.first_downward_queue;
    return member_at((coordinate() + (downward ? -distance : distance)) % phase_.size);
  }

  [[nodiscard]] plan::Operand connection(const Expr& peer, std::uint32_t half) const {
    return plan::connection(peer, visit_.channel + half);
  }
  [[nodiscard]] Step send(const Expr& to, Bytes bytes, std::uint32_t half = 0) const {
    return {plan::Move{.sources = {plan::input(0)},
                       .destinations = {connection(to, half)},
                       .detached = true,
                       .fixed_bytes = bytes}};
  }
  [[nodiscard]] Step receive(const Expr& from, Bytes bytes, std::uint32_t half = 0) const {
    return {plan::Move{.sources = {connection(from, half)},
                       .destinations = {plan::output(0)},
                       .fixed_bytes = bytes}};
  }
  [[nodiscard]] Step ripen(bool reducing = false, Bytes bytes = {}) const {
    return plan::delay(chunk_phases_.endpoint_delay +
                       (reducing ? chunk_phases_.reduction_time(bytes) : Time()));
  }

  void write_ring() {
    const auto circulate = [&](std::int64_t count, bool reducing) {
      steps_.push_back(plan::loop(
          count, {send(ahead(1), share()), receive(ahead(-1), share()), ripen(reducing, share())}));
    };
    steps_.push_back(ripen());
    const bool exchange = phase_.collective == Collective::alltoall;
    circulate(exchange ? peers() * phase_.size / 2 : peers(), phase_.reduces());
    if (is_all_reduce()) {
      circulate(peers(), false);
    }
  }

  [[nodiscard]] std::int64_t direct_steps() const {
    return is_all_reduce() ? 2 * peers() : peers();
  }
  [[nodiscard]] Step direct_send(std::int64_t step) const {
    return send(ahead(step % peers() + 1), share(), step < peers() ? 0 : 1);
  }
  [[nodiscard]] Step direct_receive(std::int64_t step) const {
    return receive(ahead(-(step % peers() + 1)), share(), step < peers() ? 0 : 1);
  }
  /// The token that the member gains with its receipt number `receipt`, counted from 0.
  [[nodiscard]] Step direct_token(std::int64_t receipt) const {
    const std::int64_t window = phase_.window;
    const std::int64_t period = window * (chunk_phases_.subgroup ? phase_.size : 2);
    const std::int64_t token = window + receipt;
    const bool reducing = phase_.reduces() && token % period >= window &&
                          !(is_all_reduce() && token / period % 2 == 1);
    return ripen(reducing, share());
  }

  void write_direct() {
    switch (helpers_of(chunk_phases_, phase_)) {
      case Helpers::none:
        return write_direct_in_waves();
      case Helpers::repeatable:
        return write_gated_all_reduce();
      case Helpers::single_use:
        return write_windowed_direct();
    }
  }

  /// One message at a time, or all at once.
  void write_direct_in_waves() {
    steps_.push_back(ripen());
    for (std::int64_t first = 0; first < direct_steps(); first += phase_.window) {
      for (std::int64_t step = first; step < first + phase_.window; ++step) {
        steps_.push_back(direct_send(step));
      }
      for (std::int64_t step = first; step < first + phase_.window; ++step) {
        steps_.push_back(direct_receive(step));
      }
      steps_.push_back(direct_token(first));
    }
  }

  struct TokenSemaphores {
    std::int64_t received = 0;
    std::int64_t ripe = 0;
    std::int64_t first_half = 0;
    /// Raised by a token as it ripens and taken back at once, unless the gate is waiting for it.
    std::int64_t pulse = 0;
  };

  /// An all-reduce holds its second half until the first has arrived and a token ripens after
  /// that. Without any delay, the last arrival's token ripens at once.
  [[nodiscard]] bool gate_needs_pulse() const {
    return is_all_reduce() && chunk_phases_.endpoint_delay > Time();
  }

  TokenSemaphores add_token_semaphores(std::int64_t ripe) {
    return {add_semaphore(role_), add_semaphore(role_, ripe), add_semaphore(role_),
            add_semaphore(role_)};
  }

  void pass_gate(const TokenSemaphores& semaphores) {
    steps_.push_back(plan::wait_for(semaphores.first_half, peers()));
    if (gate_needs_pulse()) {
      steps_.push_back(plan::wait_for(semaphores.pulse));
      steps_.push_back(plan::signal_here(semaphores.pulse));
    }
  }

  void launch(std::int64_t step, const TokenSemaphores& semaphores) {
    const std::int64_t posted = add_semaphore(role_);
    steps_.push_back(direct_send(step));
    steps_.push_back(plan::signal_here(posted));
    add_receiving_lanes(step, posted, semaphores);
  }

  /// With a full window the second half's tokens launch nothing, so only the last one counts.
  void write_gated_all_reduce() {
    const TokenSemaphores semaphores = add_token_semaphores(0);
    steps_.push_back(ripen());
    for (std::int64_t step = 0; step < peers(); ++step) {
      launch(step, semaphores);
    }
    pass_gate(semaphores);
    for (std::int64_t step = peers(); step < direct_steps(); ++step) {
      steps_.push_back(plan::wait_for(semaphores.ripe));
      steps_.push_back(direct_send(step));
    }
    for (std::int64_t step = peers(); step < direct_steps(); ++step) {
      steps_.push_back(direct_receive(step));
    }
    steps_.push_back(direct_token(peers()));
  }

  void write_windowed_direct() {
    const TokenSemaphores semaphores = add_token_semaphores(phase_.window);
    steps_.push_back(ripen());
    for (std::int64_t step = 0; step < direct_steps(); ++step) {
      if (step == peers()) {
        pass_gate(semaphores);
      }
      steps_.push_back(plan::wait_for(semaphores.ripe));
      launch(step, semaphores);
    }
    steps_.push_back(plan::wait_for(semaphores.ripe, phase_.window));
  }

  void add_receiving_lanes(std::int64_t step, std::int64_t posted,
                           const TokenSemaphores& semaphores) {
    const bool before_gate = is_all_reduce() && step < peers();
    std::vector<Step> lane{plan::wait_for(posted), direct_receive(step)};
    if (before_gate) {
      lane.push_back(plan::signal_here(semaphores.first_half));
    }
    if (phase_.reduces() && phase_.window < peers()) {
      // What a token costs depends on the order of arrival. The tokens' lanes all wait from the
      // start, so they are served in order.
      lane.push_back(plan::signal_here(semaphores.received));
      role_.lanes.push_back({std::move(lane)});
      lane = {plan::wait_for(semaphores.received)};
    }
    lane.push_back(direct_token(step));
    lane.push_back(plan::signal_here(semaphores.ripe));
    if (before_gate && gate_needs_pulse()) {
      lane.push_back(plan::signal_here(semaphores.pulse));
      lane.push_back(plan::wait_for(semaphores.pulse));
    }
    role_.lanes.push_back({std::move(lane)});
  }

  void write_halving_doubling() {
    const auto swap_with = [&](std::int64_t offset, Bytes bytes, std::uint32_t half) {
      const Expr partner = member_at(coordinate() ^ offset);
      steps_.push_back(send(partner, bytes, half));
      steps_.push_back(receive(partner, bytes, half));
    };
    steps_.push_back(ripen());
    Bytes bytes = phase_.input;
    if (phase_.reduces()) {
      for (std::int64_t offset = 1; offset < phase_.size; offset *= 2) {
        bytes = bytes / 2;
        swap_with(offset, bytes, 0);
        // The reduction is charged on the next message, so the last one is free.
        steps_.push_back(ripen(offset * 2 < phase_.size, bytes / 2));
      }
      bytes = bytes / 2 * 2;
    }
    if (phase_.collective != Collective::reduce_scatter) {
      for (std::int64_t offset = phase_.size / 2; offset > 0; offset /= 2) {
        swap_with(offset, bytes, 1);
        steps_.push_back(ripen());
        bytes = bytes * 2;
      }
    }
  }

  /// Position 0 is the root, above size / 2. Any other has children half its lowest bit away.
  void write_tree() {
    const std::uint32_t size = phase_.size;
    const std::uint32_t shift = (phase_.tree_turn + visit_.chunk * phase_.tree_step + 1) % 2;
    const std::uint32_t position = (visit_.coordinate + shift) % size;
    const auto at = [&](std::uint32_t other) { return member_at((other + size - shift) % size); };
    const Bytes bytes = phase_.input;

    const std::uint32_t bit = position == 0 ? size : 1U << std::countr_zero(position);
    std::vector<std::uint32_t> children;
    if (position != 0 && bit > 1) {
      children.push_back(position - bit / 2);
    }
    if (bit > 1) {
      children.push_back(position + bit / 2);
    }

    for (const std::uint32_t child : children) {
      steps_.push_back(receive(at(child), bytes));
    }
    steps_.push_back(ripen(!children.empty(), bytes));
    if (position != 0) {
      const std::uint32_t parent = ((position - bit) | bit * 2) % size;
      steps_.push_back(send(at(parent), bytes));
      steps_.push_back(receive(at(parent), bytes, 1));
      steps_.push_back(ripen(!children.empty(), bytes));
    }
    for (const std::uint32_t child : children) {
      steps_.push_back(send(at(child), bytes, 1));
    }
  }

  const Visit& visit_;
  const ChunkPhases& chunk_phases_;
  const Phase& phase_;
  std::vector<Step>& steps_;
  plan::Role& role_;
};

}  // namespace

Helpers helpers_of(const ChunkPhases& chunk_phases, const Phase& phase) {
  const bool all_at_once = phase.window == phase.size - 1;
  if (phase.window == 1 || (all_at_once && phase.collective != Collective::all_reduce)) {
    return Helpers::none;
  }
  // A handshake leaves when its receive is posted, so each receive then needs a lane.
  return all_at_once && !chunk_phases.handshakes ? Helpers::repeatable : Helpers::single_use;
}

void append_visit(const Visit& visit, std::vector<plan::Step>& steps, plan::Role& role) {
  VisitWriter(visit, steps, role).write();
}

std::int64_t add_semaphore(plan::Role& role, std::int64_t initial) {
  role.semaphores.push_back(initial);
  return std::ssize(role.semaphores) - 1;
}

}  // namespace rankcast::astra
