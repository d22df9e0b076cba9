#include "plan/builtin/algorithms/phase.h"

namespace rankcast::collectives {
namespace {

/// One channel of a ring algorithm. It carries an equal share of every block.
class Ring {
 public:
  Ring(LaneBuilder& builder, const Phase& phase, std::uint32_t channel)
      : builder_(builder),
        phase_(phase),
        order_(phase.level->rings[channel]),
        size_(phase.size()),
        length_(phase.chunks / std::ssize(phase.level->rings)),
        start_(channel * length_),
        place_(order_.place_of(phase.position())),
        from_root_((place_ - order_.place_of(phase.root)) % size_),
        next_(phase.link(position_behind(-1), channel)),
        previous_(phase.link(position_behind(1), channel)) {}

  void write() {
    switch (phase_.collective) {
      case Collective::all_reduce:
        return all_reduce();
      case Collective::reduce_scatter:
        return reduce_scatter(phase_.source.at(start_), phase_.chunks, length_,
                              {phase_.destination.at(start_)});
      case Collective::all_gather:
        return all_gather();
      case Collective::broadcast:
        return broadcast();
      case Collective::reduce:
        return reduce();
      case Collective::gather:
        return gather();
      case Collective::scatter:
        return scatter();
      case Collective::alltoall:
        return alltoall();
      default:
        return barrier();
    }
  }

 private:
  [[nodiscard]] Expr position_behind(const Expr& places) const {
    return order_.position_at((place_ - places) % size_);
  }

  [[nodiscard]] Region block_behind(const Region& blocks, const Expr& places) const {
    return blocks.at(position_behind(places) * phase_.chunks);
  }

  void reduce_scatter(const Region& blocks, std::int64_t stride, std::int64_t length,
                      std::vector<plan::Operand> results) {
    const auto block = [&](const Expr& places) {
      return blocks.at(position_behind(places) * stride);
    };
    builder_.copy(block(1), next_, length);
    builder_.repeat(size_ - 2, [&](const Expr& pass) {
      builder_.move({previous_, block(pass + 2)}, {next_}, length);
    });
    builder_.move({previous_, block(0)}, std::move(results), length);
  }

  /// All of an all-gather after the first send.
  void circulate(const Region& blocks, std::int64_t stride, std::int64_t length) {
    const auto block = [&](const Expr& places) {
      return blocks.at(position_behind(places) * stride);
    };
    builder_.repeat(size_ - 2, [&](const Expr& pass) {
      builder_.move({previous_}, {block(pass + 1), next_}, length);
    });
    builder_.copy(previous_, block(-1), length);
  }

  void all_reduce() {
    const auto length = length_ / size_;
    const Region result = phase_.destination.at(start_);
    const Region own = result.at(phase_.position() * length);
    reduce_scatter(phase_.source.at(start_), length, length, {own, next_});
    circulate(result, length, length);
  }

  void send_own_part(const Region& from, const Region& to, std::int64_t length) {
    if (phase_.own_part_placed) {
      builder_.copy(from, next_, length);
    } else {
      builder_.move({from}, {to, next_}, length);
    }
  }

  void all_gather() {
    const Region result = phase_.destination.at(start_);
    send_own_part(phase_.source.at(start_), block_behind(result, 0), length_);
    circulate(result, phase_.chunks, length_);
  }

  void broadcast() {
    const bool first = builder_.equal(from_root_, 0);
    const bool last = builder_.equal(from_root_, size_ - 1);
    const auto length = length_ / phase_.tiles;
    builder_.repeat(
        phase_.tiles,
        [&](const Expr& tile) {
          const Expr offset = start_ + tile * length;
          const Region result = phase_.destination.at(offset);
          if (first) {
            send_own_part(phase_.source.at(offset), result, length);
          } else if (last) {
            builder_.copy(previous_, result, length);
          } else {
            builder_.move({previous_}, {result, next_}, length);
          }
        },
        /*is_feed_forward=*/true);
  }

  void reduce() {
    const bool first = builder_.equal(from_root_, 1);
    const bool last = builder_.equal(from_root_, 0);
    const auto length = length_ / phase_.tiles;
    builder_.repeat(
        phase_.tiles,
        [&](const Expr& tile) {
          const Expr offset = start_ + tile * length;
          const Region own = phase_.source.at(offset);
          if (first) {
            builder_.copy(own, next_, length);
          } else {
            builder_.move({previous_, own}, {last ? phase_.destination.at(offset) : next_}, length);
          }
        },
        /*is_feed_forward=*/true);
  }

  void relay(const Expr& blocks) {
    builder_.repeat(blocks, [&](const Expr&) { builder_.copy(previous_, next_, length_); });
  }

  void gather() {
    if (builder_.less(0, from_root_)) {
      builder_.copy(phase_.source, next_, length_);
      return relay(from_root_ - 1);
    }
    copy_own_part(builder_, phase_, phase_.source, block_behind(phase_.destination, 0));
    builder_.repeat(size_ - 1, [&](const Expr& pass) {
      builder_.copy(previous_, block_behind(phase_.destination, pass + 1), length_);
    });
  }

  void scatter() {
    if (builder_.less(0, from_root_)) {
      relay(size_ - 1 - from_root_);
      return builder_.copy(previous_, phase_.destination, length_);
    }
    builder_.repeat(size_ - 1, [&](const Expr& pass) {
      builder_.copy(block_behind(phase_.source, pass + 1), next_, length_);
    });
    copy_own_part(builder_, phase_, block_behind(phase_.source, 0), phase_.destination);
  }

  /// Each member keeps the first block of what arrives, and passes the rest on.
  void alltoall() {
    const Region convoy = builder_.new_scratch(size_ * length_);
    copy_rotated(builder_, phase_, phase_.source, convoy, phase_.position());
    builder_.repeat(size_ - 1, [&](const Expr& pass) {
      const Region rest = convoy.at((pass + 1) * length_);
      const Expr chunks = (size_ - 1 - pass) * length_;
      builder_.copy(rest, next_, chunks);
      builder_.copy(previous_, rest, chunks);
    });
    copy_arrivals(builder_, phase_, convoy);
  }

  void barrier() {
    const auto semaphore = builder_.new_semaphore(phase_.semaphore_family);
    builder_.repeat(size_ - 1, [&](const Expr&) { pass_token(builder_, phase_, semaphore, 1); });
  }

  LaneBuilder& builder_;
  const Phase& phase_;
  const RingOrder& order_;
  std::int64_t size_;
  std::int64_t length_;
  std::int64_t start_;
  Expr place_;
  Expr from_root_;
  plan::Operand next_;
  plan::Operand previous_;
};

}  // namespace

void add_ring(LaneBuilder& builder, const Phase& phase) {
  builder.fork(
      static_cast<std::uint32_t>(phase.level->rings.size()),
      [&](LaneBuilder& lane, std::uint32_t channel) { Ring(lane, phase, channel).write(); });
}

}  // namespace rankcast::collectives
