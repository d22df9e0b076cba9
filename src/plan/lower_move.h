#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "plan/move_pacer.h"
#include "plan/op_writer.h"
#include "plan/unroll.h"
#include "plan/wiring.h"

namespace rankcast::plan {

/// How a plan is cut up at one size.
struct Sizing {
  Bytes whole_buffer;  ///< In an uneven exchange, the largest input.
  Bytes chunk;         ///< In one tile.
  std::int64_t tiles = 1;
  std::int64_t chunks_per_message = Bytes::max().count();
  bool bounded = false;                   ///< Whether connections can fill up.
  const PairBytes* pair_bytes = nullptr;  ///< In place of `chunk`, for an uneven exchange.
};

/// The window of a pipeline's pass; all of each operand by default.
struct Window {
  std::int64_t unit = 0;
  std::int64_t pass = 0;
};

/// Turns moves into ops, and keeps the proxies of one member's ports.
class MoveLowering {
 public:
  /// `pacer` is null where only links and plain rates cost time.
  MoveLowering(const Plan& plan, const Costs& costs, const Sizing& sizing, Wiring& wiring,
               OpWriter& ops, MovePacer* pacer);

  void begin_lane(std::uint32_t lane);
  void add(const Move& move, const Scope& scope, Window window);
  /// Queues a transfer on the port of this path.
  void request(std::uint32_t path, const Op& transfer);
  void flush(std::uint32_t path);
  /// Writes a lane for each port that the member's lanes have used.
  void write_proxies(std::uint32_t member, std::vector<LaneOps>& lanes);

 private:
  struct Request {
    Op transfer;
    bool flushed = false;
  };
  struct Proxy {
    std::uint32_t requested = no_counter;
    std::uint32_t drained = no_counter;
    std::vector<Request> requests;
  };
  /// The counters of one move's packets.
  struct PacketCounters {
    std::vector<std::uint32_t> awaited;
    std::map<std::uint32_t, std::uint32_t> written;  ///< By destination.
  };
  /// Pairs a move's packets up by its occurrence in the unrolled plan.
  void number_packets();
  const PacketCounters* packets_of(const Move& move, Window window);

  [[nodiscard]] Bytes uneven_bytes(const Move& move, const Scope& scope, std::int64_t chunks) const;
  void add_message(const Move& move, const Scope& scope, Bytes bytes,
                   const PacketCounters* packets);
  void add_piece(const Move& move, const Scope& scope, Bytes bytes, const PacketCounters* packets);
  [[nodiscard]] Op transfer_for(const Operand& operand, std::uint32_t path, Bytes bytes,
                                bool is_load);
  std::int64_t start_loads(const Move& move, const Scope& scope, Bytes bytes);
  std::int64_t start_stores(const Move& move, const Scope& scope, Bytes bytes,
                            const PacketCounters* packets);
  [[nodiscard]] Time local_time(const Move& move, Bytes bytes) const;
  [[nodiscard]] bool is_middle() const { return pacer_ != nullptr && pacer_->middle_tiles() > 0; }
  std::uint32_t path_of(const Operand& operand, const Scope& scope, bool inward);
  std::uint32_t own_counter();

  const Plan& plan_;
  const Costs& costs_;
  const Sizing& sizing_;
  Wiring& wiring_;
  OpWriter& ops_;
  MovePacer* pacer_;
  std::uint32_t lane_ = 0;
  std::uint32_t own_counter_ = no_counter;  ///< Of the lane's own transfers.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Proxy> proxies_;  ///< By path and lane.
  std::vector<PacketCounters> packet_moves_;
  std::size_t next_packet_move_ = 0;
  std::map<std::uint32_t, std::uint32_t> packet_readers_;  ///< By counter.
};

}  // namespace rankcast::plan
