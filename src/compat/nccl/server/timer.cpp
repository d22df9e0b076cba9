#include "compat/nccl/server/timer.h"

#include <algorithm>
#include <utility>

namespace rankcast::live {

Timer::Timer(const Cluster& cluster, const Rules& rules,
             const collectives::SelectorOptions& selection)
    : planner_(cluster, selection, warnings_),
      engine_(cluster, planner_, *this, {.rules = rules}),
      simulated_cost_(std::make_shared<const std::vector<Time>>(1, no_time)) {}

void Timer::start_collective(GroupId group, std::span<const Rank> members, const Node& node,
                             Time start, const Done& done) {
  GroupId& known = engine_groups_[group];
  if (!known.valid()) {
    known = engine_.add_group({.members = {members.begin(), members.end()}});
  }
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    submit({.rank = members[member], .groups = {known}, .start = start}, node, member, done);
  }
}

void Timer::start_send(std::span<const Rank> communicator, Rank from, Rank to, const Node& node,
                       Time start, const Done& done) {
  if (!std::ranges::equal(communicator, senders_)) {
    senders_.assign(communicator.begin(), communicator.end());
    planner_.of_collectives().set_communicator_of_sends(communicator);
  }
  submit({.rank = from, .peers = {to}, .start = start}, node, 0, done);
}

void Timer::submit(RankProgram rank_program, const Node& node, std::uint32_t member,
                   const Done& done) {
  auto& program = programs_[{node.name, node.kind, node.collective, *node.bytes, node.root,
                             node.pair_sizes, node.element_type, node.reduce_operator}];
  if (!program) {
    Program lone;
    lone.append(node);
    program = std::make_shared<const Program>(std::move(lone));
  }
  rank_program.program = program;
  rank_program.costs = simulated_cost_;
  const Time lateness = std::max(engine_.now() - rank_program.start, Time());
  running_[engine_.submit(std::move(rank_program))] = {done, member, lateness};
}

std::optional<Time> Timer::next_instant() {
  if (running_.empty()) {
    return std::nullopt;
  }
  const std::optional<Time> next = engine_.next_event_time();
  if (!next) {
    engine_.run_to_end();  // A plan hangs, and this says where.
  }
  return next;
}

void Timer::step() {
  engine_.advance_until(*next_instant());
  for (const NodeEvent& event : std::exchange(ended_, {})) {
    const Running ended = std::move(running_.extract(event.rank_program).mapped());
    ended.done(ended.member, event.time - ended.lateness);
  }
}

void Timer::on_nodes(std::span<const NodeEvent> events) {
  std::ranges::copy_if(events, std::back_inserter(ended_),
                       [](const NodeEvent& event) { return event.phase == NodePhase::finished; });
}

collectives::SharedPlan Timer::plan_for(std::span<const Rank> members, const Node& node) {
  const auto count = static_cast<std::uint32_t>(members.size());
  return planner_.of_collectives().plan_for(members, collectives::request_of(node, count));
}

}  // namespace rankcast::live
