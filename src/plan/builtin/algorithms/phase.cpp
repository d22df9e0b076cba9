#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

void signal_ahead(Strand& strand, const Phase& phase, std::int64_t semaphore,
                  const Expr& distance) {
  strand.add(plan::signal_peer(phase.level->member_at(phase.ahead(distance)), semaphore));
}

}  // namespace

plan::Operand Phase::link(const Expr& other, std::uint32_t extra_channel) const {
  return plan::connection(level->member_at(other), channel + extra_channel);
}

void scatter_then_gather(Strand& strand, const Phase& phase, void (&add)(Strand&, const Phase&)) {
  Phase half = phase;
  half.chunks = phase.chunks / phase.size();
  half.collective = Collective::reduce_scatter;
  half.destination = phase.destination.at(phase.position() * half.chunks);
  add(strand, half);

  half.collective = Collective::all_gather;
  half.source = half.destination;
  half.destination = phase.destination;
  half.own_part_placed = true;
  add(strand, half);
}

void copy_own_part(Strand& strand, const Phase& phase, const Region& from, const Region& to) {
  if (!phase.own_part_placed) {
    strand.copy(from, to, phase.chunks);
  }
}

void copy_rotated(Strand& strand, const Phase& phase, const Region& from, const Region& to,
                  const Expr& first) {
  const Expr head = first * phase.chunks;
  const Expr tail = phase.size() * phase.chunks - head;
  strand.copy(from.at(head), to, tail);
  if (strand.less(0, first)) {
    strand.copy(from, to.at(tail), head);
  }
}

void copy_arrivals(Strand& strand, const Phase& phase, const Region& arrived) {
  strand.repeat(phase.size(), [&](const Expr& distance) {
    strand.copy(arrived.at(distance * phase.chunks),
                phase.destination.at(phase.behind(distance) * phase.chunks), phase.chunks);
  });
}

void pass_token(Strand& strand, const Phase& phase, std::int64_t semaphore, const Expr& distance) {
  signal_ahead(strand, phase, semaphore, distance);
  strand.add(plan::wait_for(semaphore));
}

void add_direct_barrier(Strand& strand, const Phase& phase) {
  const auto semaphore = strand.new_semaphore(phase.semaphore_family);
  strand.repeat(phase.size() - 1,
                [&](const Expr& index) { signal_ahead(strand, phase, semaphore, index + 1); });
  strand.add(plan::wait_for(semaphore, phase.size() - 1));
}

void add_logarithmic_barrier(Strand& strand, const Phase& phase) {
  for (std::int64_t distance = 1; distance < phase.size(); distance *= 2) {
    pass_token(strand, phase, strand.new_semaphore(phase.semaphore_family), distance);
  }
}

}  // namespace rankcast::collectives
