#include <algorithm>
#include <bit>

#include "plan/builtin/algorithms/phase.h"

// Bruck's algorithms take ceil(log2 size) rounds for any size. They work on a rotated copy of the
// buffer, in which block j belongs to the position j ahead.

namespace rankcast::collectives {
namespace {

std::int64_t round_chunks(const Phase& phase, std::int64_t distance) {
  return std::min(distance, phase.size() - distance) * phase.chunks;
}

/// The position `distance` further on, in the order in which the line takes its members.
Expr onwards(const Phase& phase, const Expr& distance) {
  const auto& order = phase.level->shuffle;
  return order ? order->position_at((order->place_of(phase.position()) + distance) % phase.size())
               : phase.ahead(distance);
}

void bruck_all_gather(LaneBuilder& builder, const Phase& phase, const Region& work) {
  builder.copy(phase.source, work, phase.chunks);
  for (std::int64_t distance = 1; distance < phase.size(); distance *= 2) {
    const auto chunks = round_chunks(phase, distance);
    builder.copy(work, phase.link(onwards(phase, -distance)), chunks);
    builder.copy(phase.link(onwards(phase, distance)), work.at(distance * phase.chunks), chunks);
  }
  if (!phase.level->shuffle) {
    return copy_rotated(builder, phase, work, phase.destination,
                        (0 - phase.position()) % phase.size());
  }
  builder.repeat(phase.size(), [&](const Expr& distance) {
    builder.copy(work.at(distance * phase.chunks),
                 phase.destination.at(onwards(phase, distance) * phase.chunks), phase.chunks);
  });
}

void bruck_reduce_scatter(LaneBuilder& builder, const Phase& phase, const Region& work) {
  if (phase.level->shuffle) {
    builder.repeat(phase.size(), [&](const Expr& distance) {
      builder.copy(phase.source.at(onwards(phase, distance) * phase.chunks),
                   work.at(distance * phase.chunks), phase.chunks);
    });
  } else {
    copy_rotated(builder, phase, phase.source, work, phase.position());
  }
  const auto farthest = std::bit_floor(static_cast<std::uint64_t>(phase.size() - 1));
  for (auto distance = static_cast<std::int64_t>(farthest); distance >= 1; distance /= 2) {
    const auto chunks = round_chunks(phase, distance);
    builder.copy(work.at(distance * phase.chunks), phase.link(onwards(phase, distance)), chunks);
    builder.move({phase.link(onwards(phase, -distance)), work},
                 {distance == 1 ? phase.destination : work}, chunks);
  }
}

/// Each round moves the blocks whose number has one particular bit set.
void bruck_alltoall(LaneBuilder& builder, const Phase& phase, const Region& work) {
  const auto size = phase.size();
  const Region parcel = builder.new_scratch(size / 2 * phase.chunks);
  copy_rotated(builder, phase, phase.source, work, phase.position());
  for (std::int64_t bit = 1; bit < size; bit *= 2) {
    const auto blocks = size / (2 * bit) * bit + std::max<std::int64_t>(size % (2 * bit) - bit, 0);
    const auto packed = [&](const Expr& index) { return parcel.at(index * phase.chunks); };
    const auto unpacked = [&](const Expr& index) {
      return work.at((index / bit * (2 * bit) + bit + index % bit) * phase.chunks);
    };
    builder.repeat(blocks,
                   [&](const Expr& i) { builder.copy(unpacked(i), packed(i), phase.chunks); });
    builder.copy(parcel, phase.link(phase.ahead(bit)), blocks * phase.chunks);
    builder.copy(phase.link(phase.behind(bit)), parcel, blocks * phase.chunks);
    builder.repeat(blocks,
                   [&](const Expr& i) { builder.copy(packed(i), unpacked(i), phase.chunks); });
  }
  copy_arrivals(builder, phase, work);
}

}  // namespace

void add_bruck(LaneBuilder& builder, const Phase& phase) {
  const auto new_work = [&] { return builder.new_scratch(phase.size() * phase.chunks); };
  switch (phase.collective) {
    case Collective::all_reduce:
      return scatter_then_gather(builder, phase, add_bruck);
    case Collective::all_gather:
      return bruck_all_gather(builder, phase, new_work());
    case Collective::reduce_scatter:
      return bruck_reduce_scatter(builder, phase, new_work());
    case Collective::alltoall:
      return bruck_alltoall(builder, phase, new_work());
    default:
      return add_logarithmic_barrier(builder, phase);
  }
}

}  // namespace rankcast::collectives
