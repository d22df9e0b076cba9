#pragma once

#include <cstdint>

#include "plan/plan.h"

namespace rankcast::plan {

/// A position in one of a member's buffers, in chunks.
struct Location {
  Buffer buffer = Buffer::input;
  std::int64_t offset = 0;
};

/// The sizes of a collective's input and output, and how they overlap in an in-place call.
class Layout {
 public:
  Layout(const Plan& plan, Collective collective, bool in_place)
      : collective_(collective),
        in_place_(in_place),
        whole_(plan.chunks),
        shard_(plan.members == 0 ? 0 : plan.chunks / plan.members) {}

  /// Whether the whole buffer is cut into one shard for each member.
  [[nodiscard]] bool sharded() const {
    return gathers() || scatters() || collective_ == Collective::alltoall;
  }
  [[nodiscard]] bool in_place() const { return in_place_; }
  [[nodiscard]] std::uint32_t shard_chunks() const { return shard_; }
  [[nodiscard]] std::uint32_t input_chunks() const { return gathers() ? shard_ : whole_; }
  [[nodiscard]] std::uint32_t output_chunks() const { return scatters() ? shard_ : whole_; }

  /// In place, the smaller of input and output lies within the other.
  [[nodiscard]] Location storage(std::uint32_t member, Location at) const {
    const Buffer outer = gathers() ? Buffer::output : Buffer::input;
    if (!in_place_ || at.buffer == Buffer::scratch || at.buffer == outer) {
      return at;
    }
    return {outer, at.offset + (gathers() || scatters() ? std::int64_t{member} * shard_ : 0)};
  }

 private:
  [[nodiscard]] bool gathers() const {
    return collective_ == Collective::all_gather || collective_ == Collective::gather;
  }
  [[nodiscard]] bool scatters() const {
    return collective_ == Collective::reduce_scatter || collective_ == Collective::scatter;
  }

  Collective collective_;
  bool in_place_;
  std::uint32_t whole_;
  std::uint32_t shard_;
};

}  // namespace rankcast::plan
