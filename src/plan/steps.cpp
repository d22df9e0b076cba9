#include "plan/steps.h"

#include <utility>

namespace rankcast::plan {
namespace {

Operand placed(Place place, Expr peer, Operand at) {
  at.place = place;
  at.peer = std::move(peer);
  return at;
}

/// Unlike an initializer list, this moves its items.
template <typename... Operands>
std::vector<Operand> operands(Operands&... items) {
  std::vector<Operand> list;
  list.reserve(sizeof...(items));
  (list.push_back(std::move(items)), ...);
  return list;
}

}  // namespace

Operand local(Buffer buffer, Expr offset) {
  return {.buffer = buffer, .offset = std::move(offset)};
}
Operand input(Expr offset) { return local(Buffer::input, std::move(offset)); }
Operand output(Expr offset) { return local(Buffer::output, std::move(offset)); }
Operand scratch(Expr offset) { return local(Buffer::scratch, std::move(offset)); }

Operand connection(Expr peer, std::uint32_t channel) {
  return {.place = Place::connection, .channel = channel, .peer = std::move(peer)};
}

Operand at_peer(Expr peer, Operand at) {
  return placed(Place::peer, std::move(peer), std::move(at));
}

Operand through_port(Expr peer, Operand at, std::uint32_t channel) {
  at.channel = channel;
  return placed(Place::port, std::move(peer), std::move(at));
}

Operand at_members(Expr set, Operand at) {
  return placed(Place::member_set, std::move(set), std::move(at));
}

Operand as_packets(Operand operand) {
  operand.packets = true;
  return operand;
}

Step transfer(std::vector<Operand> sources, std::vector<Operand> destinations, Expr chunks) {
  return {Move{std::move(sources), std::move(destinations), std::move(chunks)}};
}

Step send(Operand source, Operand to, Expr chunks) {
  return transfer(operands(source), operands(to), std::move(chunks));
}

Step receive(Operand from, Operand destination, Expr chunks) {
  return transfer(operands(from), operands(destination), std::move(chunks));
}

Step receive_send(Operand from, Operand destination, Operand to, Expr chunks) {
  return transfer(operands(from), operands(destination, to), std::move(chunks));
}

Step receive_reduce(Operand from, Operand source, Operand destination, Expr chunks) {
  return transfer(operands(from, source), operands(destination), std::move(chunks));
}

Step receive_reduce_send(Operand from, Operand source, Operand to, Expr chunks) {
  return transfer(operands(from, source), operands(to), std::move(chunks));
}

Step receive_reduce_copy_send(Operand from, Operand source, Operand destination, Operand to,
                              Expr chunks) {
  return transfer(operands(from, source), operands(destination, to), std::move(chunks));
}

Step copy(Operand source, Operand destination, Expr chunks) {
  return transfer(operands(source), operands(destination), std::move(chunks));
}

Step reduce(Operand source, Operand destination, Expr chunks) {
  Operand old_value = destination;
  return transfer(operands(source, old_value), operands(destination), std::move(chunks));
}

Step signal_here(Expr semaphore) { return {Signal{std::move(semaphore)}}; }
Step signal_peer(Expr peer, Expr semaphore) {
  return {Signal{std::move(semaphore), std::move(peer)}};
}
Step wait_for(Expr semaphore, Expr count) { return {Wait{std::move(semaphore), std::move(count)}}; }
Step barrier(std::uint32_t id, std::uint32_t lanes) { return {Barrier{id, lanes}}; }
Step delay(Time duration) { return {Delay{duration}}; }
Step loop(Expr count, std::vector<Step> body) { return {Loop{std::move(count), std::move(body)}}; }

Step after(Expr lane, Expr number, Step step) {
  step.after.push_back({std::move(lane), std::move(number)});
  return step;
}

Step detached(Step step) {
  std::get<Move>(step.action).detached = true;
  return step;
}

}  // namespace rankcast::plan
