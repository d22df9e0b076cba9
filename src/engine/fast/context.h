#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/event/clock.h"
#include "engine/event/pool.h"
#include "engine/fast/compiled_program.h"
#include "engine/fast/engine.h"
#include "engine/fast/join_counters.h"
#include "engine/network/network.h"

namespace rankcast::engine {

/// A rank's place in the group that fills one of a rank program's slots.
struct Membership {
  GroupId group;
  std::uint32_t member = 0;
  std::uint32_t first_number =
      0;  ///< The collectives of the rank's earlier rank programs in this group.
};

/// What stretches GPU compute, and is the same for most rank programs.
struct ComputePace {
  Jitter jitter;
  const SpeedHistory* speeds = nullptr;
  bool feels_overlap = true;

  friend bool operator==(const ComputePace&, const ComputePace&) = default;
};

/// What every node of a rank program touches, in one cache line.
struct alignas(64) RankProgramState {
  const CompiledProgram* program = nullptr;
  const Node* nodes = nullptr;
  const Time* costs = nullptr;
  JoinCounters joins;
  double compute_scale = 1;
  Rank rank;
  std::uint32_t unfinished = 0;
  std::uint32_t first_membership = 0;  ///< In Context::memberships, which has one for each slot.
  std::uint32_t pace = 0;              ///< In Context::paces.
};

/// Who is told about a transfer: a lane of a run, or else a trace's message.
struct TransferOwner {
  std::uint32_t owner = 0;
  std::uint32_t lane = none;
  std::uint32_t op = 0;
  std::uint32_t awaited_events = 1;
  Time started;
  Time sent;
};

/// The state that the parts of the engine share.
class Context {
 public:
  Context(const Cluster& cluster, Observer& observer, EngineOptions options);

  [[nodiscard]] const Rules& rules() const { return options.rules; }
  [[nodiscard]] const CompiledNode& compiled(NodeRef ref) const {
    return states[ref.rank_program.index()].program->nodes[ref.index];
  }
  [[nodiscard]] const Node& node(NodeRef ref) const {
    return states[ref.rank_program.index()].nodes[ref.index];
  }
  [[nodiscard]] Time cost(NodeRef ref) const {
    return states[ref.rank_program.index()].costs[ref.index];
  }
  [[nodiscard]] Rank rank(NodeRef ref) const { return states[ref.rank_program.index()].rank; }

  void report(NodeRef ref, NodePhase phase) {
    if (batched_ == batch_.size()) {
      flush();
    }
    const RankProgramState& rank_program = states[ref.rank_program.index()];
    const CompiledNode& compiled = rank_program.program->nodes[ref.index];
    batch_[batched_++] = {clock.now,         rank_program.nodes + ref.index,
                          rank_program.rank, ref.rank_program,
                          ref.index,         phase,
                          compiled.kind,     compiled.on_cpu};
  }

  /// Ends a node. Its queue and its successors are released from `finished`.
  void finish(NodeRef ref) {
    report(ref, NodePhase::finished);
    finished.push_back(ref);
  }

  /// The observer, with all node events so far delivered.
  Observer& observer() {
    flush();
    return observer_;
  }

  /// Counts work towards the next progress call.
  void worked(std::uint64_t amount) {
    work_ += amount;
    if (work_ > work_between_progress_calls) [[unlikely]] {
      report_progress();
    }
  }

  LinkChanges changes;
  const Cluster& cluster;  ///< Its links have their present bandwidths.
  EngineOptions options;
  Clock clock;
  Time present;  ///< clock.now, except while a collective is run on a clock of its own.
  Router router;
  RouteTable routes;
  LinkMeter meter;
  std::unique_ptr<Network> network;
  Pool<TransferOwner> transfers;
  std::vector<RankProgram> rank_programs;
  std::vector<RankProgramState> states;
  std::vector<Membership> memberships;
  std::vector<ComputePace> paces;
  std::vector<NodeRef> finished;
  WorkCounters counters;
  const bool wants_plan_steps;

 private:
  static constexpr std::uint64_t work_between_progress_calls = 1 << 16;

  void flush() {
    if (batched_ > 0) {
      observer_.on_nodes({batch_.data(), batched_});
      batched_ = 0;
    }
  }
  void report_progress();

  Observer& observer_;
  std::array<NodeEvent, 128> batch_;
  std::size_t batched_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace rankcast::engine
