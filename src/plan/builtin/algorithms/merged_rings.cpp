#include "plan/builtin/algorithms/phase.h"

// With g members in a node there are g rings, each of which enters a node at a GPU of its own and
// goes the same way round. In every step a member therefore holds one piece of each ring, and the
// pieces have made 0 to g - 1 hops inside the node: their age. The oldest leaves through the NIC,
// and the others go to the next GPU as one message, so each link is used by a single lane.

namespace rankcast::collectives {
namespace {

class MergedRings {
 public:
  MergedRings(LaneBuilder& builder, const Phase& phase)
      : phase_(phase),
        size_(phase.size()),
        rings_(phase.level->node_size),
        block_(phase.collective == Collective::all_reduce ? phase.chunks / size_ : phase.chunks),
        piece_(block_ / rings_),
        index_(phase.level->rings.front().place_of(phase.position())),
        outgoing_(builder.new_scratch(block_)),
        incoming_(builder.new_scratch(block_)),
        packed_(builder.new_semaphore(phase.semaphore_family)),
        exchanged_(builder.new_semaphore(phase.semaphore_family)) {}

  void inside_node(LaneBuilder& lane) const {
    if (phase_.collective != Collective::all_gather) {
      reduce_scatter(lane);
    }
    if (phase_.collective != Collective::reduce_scatter) {
      all_gather(lane);
    }
  }

  /// Two loops where the other lane has two, so that the lanes' passes stay in step.
  void across_network(LaneBuilder& lane) const {
    for (int half = phase_.collective == Collective::all_reduce ? 2 : 1; half > 0; --half) {
      lane.repeat(size_ - 2, [&](const Expr&) { cross(lane); });
      cross(lane);
    }
  }

 private:
  /// How far round a node a ring is from its own number. Odd nodes are passed backwards, so a ring
  /// enters each node on the rail on which it left the one before.
  static Expr turn(const Expr& node, const Expr& age) { return age - node % 2 * (2 * age + 1); }

  [[nodiscard]] Expr ring_of(std::int64_t age) const {
    return (index_ - turn(index_ / rings_, age)) % rings_;
  }

  /// The position that lies `places` behind this member on the ring of the piece of this age.
  [[nodiscard]] Expr position_behind(std::int64_t age, const Expr& places) const {
    const Expr place = (index_ / rings_ * rings_ + age - places) % size_;
    const Expr node = place / rings_;
    return phase_.level->rings.front().position_at(node * rings_ +
                                                   (ring_of(age) + turn(node, place)) % rings_);
  }

  [[nodiscard]] Region piece_in(const Region& blocks, std::int64_t age, const Expr& places) const {
    return blocks.at(position_behind(age, places) * block_ + ring_of(age) * piece_);
  }

  /// In a buffer that holds only this member's block, unless the collective is an all-reduce.
  [[nodiscard]] Region own_piece(const Region& buffer, std::int64_t age) const {
    return phase_.collective == Collective::all_reduce ? piece_in(phase_.destination, age, 0)
                                                       : buffer.at(ring_of(age) * piece_);
  }

  void cross(LaneBuilder& lane) const {
    const auto oldest = rings_ - 1;
    lane.add(plan::wait_for(packed_));
    lane.copy(outgoing_.at(oldest * piece_), phase_.link(position_behind(oldest, -1)), piece_);
    lane.copy(phase_.link(position_behind(0, 1)), incoming_, piece_);
    lane.add(plan::signal_here(exchanged_));
  }

  void exchange(LaneBuilder& lane) const {
    const auto chunks = block_ - piece_;
    lane.add(plan::signal_here(packed_));
    lane.copy(outgoing_, phase_.link(position_behind(0, -1)), chunks);
    lane.copy(phase_.link(position_behind(1, 1)), incoming_.at(piece_), chunks);
    lane.add(plan::wait_for(exchanged_));
  }

  template <typename Action>
  void each_age(const Action& action) const {
    for (std::int64_t age = 0; age < rings_; ++age) {
      action(age, incoming_.at(age * piece_), outgoing_.at(age * piece_));
    }
  }

  void reduce_scatter(LaneBuilder& lane) const {
    const Region& source = phase_.source;
    each_age([&](std::int64_t age, const Region&, const Region& out) {
      lane.copy(piece_in(source, age, 1), out, piece_);
    });
    lane.repeat(size_ - 2, [&](const Expr& pass) {
      exchange(lane);
      each_age([&](std::int64_t age, const Region& in, const Region& out) {
        lane.move({in, piece_in(source, age, pass + 2)}, {out}, piece_);
      });
    });
    exchange(lane);
    each_age([&](std::int64_t age, const Region& in, const Region&) {
      lane.move({in, piece_in(source, age, 0)}, {own_piece(phase_.destination, age)}, piece_);
    });
  }

  void all_gather(LaneBuilder& lane) const {
    const Region& result = phase_.destination;
    each_age([&](std::int64_t age, const Region&, const Region& out) {
      lane.move({own_piece(phase_.source, age)}, {piece_in(result, age, 0), out}, piece_);
    });
    lane.repeat(size_ - 2, [&](const Expr& pass) {
      exchange(lane);
      each_age([&](std::int64_t age, const Region& in, const Region& out) {
        lane.move({in}, {piece_in(result, age, pass + 1), out}, piece_);
      });
    });
    exchange(lane);
    each_age([&](std::int64_t age, const Region& in, const Region&) {
      lane.copy(in, piece_in(result, age, -1), piece_);
    });
  }

  const Phase& phase_;
  std::int64_t size_;
  std::int64_t rings_;
  std::int64_t block_;
  std::int64_t piece_;
  Expr index_;
  Region outgoing_;
  Region incoming_;
  std::int64_t packed_;
  std::int64_t exchanged_;
};

}  // namespace

void add_merged_rings(LaneBuilder& builder, const Phase& phase) {
  const MergedRings rings(builder, phase);
  builder.fork(2, [&](LaneBuilder& lane, std::uint32_t branch) {
    branch == 0 ? rings.inside_node(lane) : rings.across_network(lane);
  });
}

}  // namespace rankcast::collectives
