#include "plan/builtin/algorithms/phase.h"

// Members read sums through the switch and write through it to all, without connections. Barriers
// before and after tell them that the buffers of the others are ready, and then finished with.

namespace rankcast::collectives {
namespace {

plan::Operand on_all(const Phase& phase, const Region& region) {
  return plan::at_members(phase.level->member_set, region);
}

/// Reading loads the links towards the switch and writing those from it, so one lane writes a tile
/// while the other reads the next.
void reduce_and_multicast(LaneBuilder& builder, const Phase& phase) {
  const auto block = phase.chunks / phase.size();
  const auto length = block / phase.tiles;
  const auto summed = builder.new_semaphore(phase.semaphore_family);
  builder.fork(2, [&](LaneBuilder& lane, std::uint32_t writer) {
    lane.repeat(phase.tiles, [&](const Expr& tile) {
      const Expr offset = phase.position() * block + tile * length;
      const Region sum = phase.destination.at(offset);
      if (writer == 0) {
        lane.copy(on_all(phase, phase.source.at(offset)), sum, length);
        lane.add(plan::signal_here(summed));
      } else {
        lane.add(plan::wait_for(summed));
        lane.copy(sum, on_all(phase, sum), length);
      }
    });
  });
}

}  // namespace

void add_in_switch(LaneBuilder& builder, const Phase& phase) {
  const bool rooted = has_root(phase.collective);
  const Expr own = rooted ? 0 : phase.position() * phase.chunks;
  if (phase.barrier_before) {
    add_direct_barrier(builder, phase);
  }
  if (phase.collective == Collective::all_reduce) {
    reduce_and_multicast(builder, phase);
  } else if (!rooted || builder.equal(phase.position(), phase.root)) {
    if (phase.collective == Collective::reduce || phase.collective == Collective::reduce_scatter) {
      builder.copy(on_all(phase, phase.source.at(own)), phase.destination, phase.chunks);
    } else {
      builder.copy(phase.source, on_all(phase, phase.destination.at(own)), phase.chunks);
    }
  }
  if (phase.barrier_after) {
    add_direct_barrier(builder, phase);
  }
}

}  // namespace rankcast::collectives
