#pragma once

#include <cstdint>
#include <vector>

#include "plan/plan.h"

/// Short ways to write operands and steps.
namespace rankcast::plan {

Operand local(Buffer buffer, Expr offset);
Operand input(Expr offset);
Operand output(Expr offset);
Operand scratch(Expr offset);
/// As a source, the next message from `peer`; as a destination, a message to it.
Operand connection(Expr peer, std::uint32_t channel = 0);
/// The address `at` in the memory of `peer`, loaded or stored directly.
Operand at_peer(Expr peer, Operand at);
/// The address `at` in the memory of `peer`, written by the proxy of that port.
Operand through_port(Expr peer, Operand at, std::uint32_t channel = 0);
/// The address `at` on every member of Plan::member_sets[set].
Operand at_members(Expr set, Operand at);
Operand as_packets(Operand operand);

/// Adds up `sources` and writes the sum to each of `destinations`.
Step transfer(std::vector<Operand> sources, std::vector<Operand> destinations, Expr chunks = 1);

// In these, `from` and `to` are connections and the other operands are local.
Step send(Operand source, Operand to, Expr chunks = 1);
Step receive(Operand from, Operand destination, Expr chunks = 1);
Step receive_send(Operand from, Operand destination, Operand to, Expr chunks = 1);
Step receive_reduce(Operand from, Operand source, Operand destination, Expr chunks = 1);
Step receive_reduce_send(Operand from, Operand source, Operand to, Expr chunks = 1);
Step receive_reduce_copy_send(Operand from, Operand source, Operand destination, Operand to,
                              Expr chunks = 1);
Step copy(Operand source, Operand destination, Expr chunks = 1);
/// destination += source.
Step reduce(Operand source, Operand destination, Expr chunks = 1);

Step signal_here(Expr semaphore);
Step signal_peer(Expr peer, Expr semaphore);
Step wait_for(Expr semaphore, Expr count = 1);
Step barrier(std::uint32_t id, std::uint32_t lanes);
Step delay(Time duration);
Step loop(Expr count, std::vector<Step> body);

/// `step`, held until `lane` has finished its step `number`. This unrolls the loops around both
/// steps; a semaphore does not.
Step after(Expr lane, Expr number, Step step = {});
/// `step`, a move, with Move::detached set.
Step detached(Step step);

}  // namespace rankcast::plan
