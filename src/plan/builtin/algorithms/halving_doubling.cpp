#include <bit>

#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

/// The exchanges run among a power of two of players. The first positions pair up to make that
/// number: the even one of a pair hands its data to the odd one, and gets the result from it.
class HalvingDoubling {
 public:
  HalvingDoubling(LaneBuilder& builder, const Phase& phase)
      : builder_(builder),
        phase_(phase),
        players_(static_cast<std::int64_t>(std::bit_floor(static_cast<std::size_t>(phase.size())))),
        pairs_(phase.size() - players_),
        paired_(pairs_ > 0 && builder.less(phase.position(), 2 * pairs_)),
        player_(paired_ ? phase.position() / 2 : phase.position() - pairs_),
        mate_(phase.link(phase.position() ^ 1)) {}

  void write() {
    const auto kind = phase_.collective;
    const auto whole =
        kind == Collective::all_reduce ? phase_.chunks : phase_.chunks * phase_.size();
    if (paired_ && builder_.equal(phase_.position() % 2, 0)) {
      builder_.copy(phase_.source, mate_, kind == Collective::all_gather ? phase_.chunks : whole);
      builder_.copy(mate_, phase_.destination,
                    kind == Collective::reduce_scatter ? phase_.chunks : whole);
    } else if (kind == Collective::all_reduce) {
      all_reduce();
    } else if (kind == Collective::reduce_scatter) {
      reduce_scatter(whole);
    } else {
      all_gather(whole);
    }
  }

 private:
  struct Range {
    Expr offset;
    Expr chunks;
  };

  [[nodiscard]] Expr first_position(const Expr& player) const {
    return pairs_ == 0 ? player : player + minimum(player, pairs_);
  }

  [[nodiscard]] plan::Operand partner(std::int64_t distance) const {
    return phase_.link(first_position((player_ ^ distance) + 1) - 1);
  }

  /// The blocks of the aligned `count` players that include `player`.
  [[nodiscard]] Range blocks_around(const Expr& player, std::int64_t count) const {
    const Expr first = player / count * count;
    const Expr positions =
        pairs_ == 0 ? Expr(count) : first_position(first + count) - first_position(first);
    return {first_position(first) * phase_.chunks, positions * phase_.chunks};
  }

  /// Returns where this player's data now lies.
  Region absorb_mate(const Region& work, std::int64_t chunks) {
    if (!paired_) {
      return phase_.source;
    }
    builder_.move({mate_, phase_.source}, {work}, chunks);
    return work;
  }

  /// Any half may go to either side here, so the nearest partner gets the largest message.
  void all_reduce() {
    const Region& result = phase_.destination;
    Region current = absorb_mate(result, phase_.chunks);
    std::vector<Expr> kept{0};
    std::vector<Expr> given;
    std::int64_t distance = 1;
    for (; distance < players_; distance *= 2) {
      const auto half = phase_.chunks / (2 * distance);
      const Expr side = player_ / distance % 2;
      given.push_back(kept.back() + (1 - side) * half);
      kept.push_back(kept.back() + side * half);
      builder_.copy(current.at(given.back()), partner(distance), half);
      builder_.move({partner(distance), current.at(kept.back())}, {result.at(kept.back())}, half);
      current = result;
    }
    for (distance /= 2; distance >= 1; distance /= 2) {
      const auto half = phase_.chunks / (2 * distance);
      builder_.copy(result.at(kept.back()), partner(distance), half);
      builder_.copy(partner(distance), result.at(given.back()), half);
      kept.pop_back();
      given.pop_back();
    }
    if (paired_) {
      builder_.copy(result, mate_, phase_.chunks);
    }
  }

  void reduce_scatter(std::int64_t whole) {
    const Region work = builder_.new_scratch(whole);
    Region current = absorb_mate(work, whole);
    for (auto distance = players_ / 2; distance >= 1; distance /= 2) {
      const Range given = blocks_around(player_ ^ distance, distance);
      const Range kept = blocks_around(player_, distance);
      const Region sum = distance == 1 && !paired_ ? phase_.destination : work.at(kept.offset);
      builder_.copy(current.at(given.offset), partner(distance), given.chunks);
      builder_.move({partner(distance), current.at(kept.offset)}, {sum}, kept.chunks);
      current = work;
    }
    if (paired_) {
      const Region own = work.at(phase_.position() * phase_.chunks);
      builder_.copy(own.at(-phase_.chunks), mate_, phase_.chunks);
      builder_.copy(own, phase_.destination, phase_.chunks);
    }
  }

  void all_gather(std::int64_t whole) {
    const Region& result = phase_.destination;
    const Region own = result.at(phase_.position() * phase_.chunks);
    copy_own_part(builder_, phase_, phase_.source, own);
    if (paired_) {
      builder_.copy(mate_, own.at(-phase_.chunks), phase_.chunks);
    }
    for (std::int64_t distance = 1; distance < players_; distance *= 2) {
      const Range held = blocks_around(player_, distance);
      const Range missing = blocks_around(player_ ^ distance, distance);
      builder_.copy(result.at(held.offset), partner(distance), held.chunks);
      builder_.copy(partner(distance), result.at(missing.offset), missing.chunks);
    }
    if (paired_) {
      builder_.copy(result, mate_, whole);
    }
  }

  LaneBuilder& builder_;
  const Phase& phase_;
  std::int64_t players_;
  std::int64_t pairs_;
  bool paired_;
  Expr player_;
  plan::Operand mate_;
};

}  // namespace

void add_halving_doubling(LaneBuilder& builder, const Phase& phase) {
  if (has_root(phase.collective)) {
    add_binomial(builder, phase);
  } else if (phase.collective == Collective::barrier) {
    add_logarithmic_barrier(builder, phase);
  } else {
    HalvingDoubling(builder, phase).write();
  }
}

}  // namespace rankcast::collectives
