#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

void signal_ahead(LaneBuilder& builder, const Phase& phase, std::int64_t semaphore,
                  const Expr& distance) {
  builder.add(plan::signal_peer(phase.level->member_at(phase.ahead(distance)), semaphore));
}

}  // namespace

plan::Operand Phase::link(const Expr& other, std::uint32_t extra_channel) const {
  return plan::connection(level->member_at(other), channel + extra_channel);
}

void scatter_then_gather(LaneBuilder& builder, const Phase& phase,
                         void (&add)(LaneBuilder&, const Phase&)) {
  Phase half = phase;
  half.chunks = phase.chunks / phase.size();
  half.collective = Collective::reduce_scatter;
  half.destination = phase.destination.at(phase.position() * half.chunks);
  add(builder, half);

  half.collective = Collective::all_gather;
  half.source = half.destination;
  half.destination = phase.destination;
  half.own_part_placed = true;
  add(builder, half);
}

void copy_own_part(LaneBuilder& builder, const Phase& phase, const Region& from, const Region& to) {
  if (!phase.own_part_placed) {
    builder.copy(from, to, phase.chunks);
  }
}

void copy_rotated(LaneBuilder& builder, const Phase& phase, const Region& from, const Region& to,
                  const Expr& first) {
  const Expr head = first * phase.chunks;
  const Expr tail = phase.size() * phase.chunks - head;
  builder.copy(from.at(head), to, tail);
  if (builder.less(0, first)) {
    builder.copy(from, to.at(tail), head);
  }
}

void copy_arrivals(LaneBuilder& builder, const Phase& phase, const Region& arrived) {
  builder.repeat(phase.size(), [&](const Expr& distance) {
    builder.copy(arrived.at(distance * phase.chunks),
                 phase.destination.at(phase.behind(distance) * phase.chunks), phase.chunks);
  });
}

void pass_token(LaneBuilder& builder, const Phase& phase, std::int64_t semaphore,
                const Expr& distance) {
  signal_ahead(builder, phase, semaphore, distance);
  builder.add(plan::wait_for(semaphore));
}

void add_direct_barrier(LaneBuilder& builder, const Phase& phase) {
  const auto semaphore = builder.new_semaphore(phase.semaphore_family);
  builder.repeat(phase.size() - 1,
                 [&](const Expr& index) { signal_ahead(builder, phase, semaphore, index + 1); });
  builder.add(plan::wait_for(semaphore, phase.size() - 1));
}

void add_logarithmic_barrier(LaneBuilder& builder, const Phase& phase) {
  for (std::int64_t distance = 1; distance < phase.size(); distance *= 2) {
    pass_token(builder, phase, builder.new_semaphore(phase.semaphore_family), distance);
  }
}

}  // namespace rankcast::collectives
