#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "plan/block_model.h"
#include "plan/structure.h"
#include "plan/wiring.h"

namespace rankcast::plan {

/// Follows a lowering lane by lane, and turns the block model's costs into the delays of moves and
/// into the rate limits and latencies of their paths.
class MovePacer {
 public:
  MovePacer(const Plan& plan, const BlockSetup& setup, const Costs& costs, Wiring& wiring,
            Schedule& schedule);

  [[nodiscard]] Time startup(Bytes moved) const { return model_.startup(costs_.launch, moved); }
  /// `pair_bytes` is null unless the exchange is uneven.
  void begin_member(std::uint32_t member, const PairBytes* pair_bytes);
  void begin_lane(std::uint32_t lane);
  /// If not zero, each step stands for itself in this many tiles, and waits for nothing.
  void set_middle_tiles(std::int64_t tiles) { middle_tiles_ = tiles; }
  [[nodiscard]] std::int64_t middle_tiles() const { return middle_tiles_; }

  [[nodiscard]] Time handover() const { return model_.library().handover * tiles(); }
  /// Nothing if the lane has moved no data since its last fence.
  Time fence();
  std::uint32_t signal_path(std::uint32_t path);
  /// The next move starts a pass over memory of its own.
  void end_sum() { sum_.reset(); }

  /// Starts a move that will run `times` times, and that the GPU's memory holds for `memory_time`.
  /// Returns its number of pieces, to each of which the functions below apply.
  std::int64_t begin_move(const Move& move, const Scope& scope, Bytes bytes, Time memory_time,
                          std::int64_t times);
  [[nodiscard]] Time work_of_piece() const { return of_piece(work_.total()); }
  /// The part of that which its transfers do not take.
  [[nodiscard]] Time work_without_transfer() const {
    return has_transfer_ ? of_piece(stall_) : work_of_piece();
  }
  /// `wire` is what one tile of the whole move puts on the link.
  Op transfer(Place place, std::uint32_t path, Bytes wire, bool is_load);

 private:
  [[nodiscard]] std::int64_t tiles() const { return middle_tiles_ > 0 ? middle_tiles_ : 1; }
  [[nodiscard]] Time of_piece(Time time) const { return time * tiles() / pieces_; }
  [[nodiscard]] bool leaves_node(const Path& path) const;
  [[nodiscard]] std::int64_t proxy_users(std::uint32_t peer) const;
  bool joins_sum(const Move& move, const Scope& scope);

  const Plan& plan_;
  const Costs& costs_;
  Wiring& wiring_;
  Schedule& schedule_;
  BlockModel model_;
  bool spans_nodes_;
  ProxyUsers proxy_users_;
  Bytes mean_message_;  ///< Of those that leave the node in an uneven exchange; else zero.
  std::int64_t middle_tiles_ = 0;

  std::uint32_t lane_ = 0;
  bool is_fenced_ = false;
  std::optional<std::pair<Buffer, std::int64_t>> sum_;  ///< What the last move added to, locally.
  Time block_time_;
  Time slot_time_;

  Bytes bytes_;
  BlockWork work_;
  Time stall_;
  std::int64_t pieces_ = 1;
  bool has_transfer_ = false;
  std::int64_t uncounted_times_ = 0;  ///< Until the move's first message adds to slot_time_.
};

}  // namespace rankcast::plan
