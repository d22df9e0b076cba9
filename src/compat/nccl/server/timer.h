#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/error.h"
#include "compat/nccl/server/call_planner.h"
#include "engine/fast/engine.h"

namespace rankcast::live {

/// Times transfers on the engine while the program runs.
class Timer final : private Observer {
 public:
  /// Told the position of a member (0 for a send) and when it ends.
  using Done = std::function<void(std::uint32_t, Time)>;

  /// The cluster must outlive it.
  Timer(const Cluster& cluster, const Rules& rules, const collectives::SelectorOptions& selection);

  /// What is due before the engine's present is timed from the present, and its ends moved back.
  void start_collective(GroupId group, std::span<const Rank> members, const Node& node, Time start,
                        const Done& done);
  void start_send(std::span<const Rank> communicator, Rank from, Rank to, const Node& node,
                  Time start, const Done& done);

  [[nodiscard]] bool fuses_groups() const { return planner_.fuses_groups(); }

  /// Empty if nothing is under way.
  [[nodiscard]] std::optional<Time> next_instant();
  /// Moves to next_instant(), and reports what ends there.
  void step();

  [[nodiscard]] collectives::SharedPlan plan_for(std::span<const Rank> members, const Node& node);

 private:
  struct Running {
    Done done;
    std::uint32_t member = 0;
    Time lateness;
  };

  void on_nodes(std::span<const NodeEvent> events) override;
  void submit(RankProgram rank_program, const Node& node, std::uint32_t member, const Done& done);

  Warnings warnings_;  ///< The forecast repeats them.
  CallPlanner planner_;
  Engine engine_;
  std::map<GroupId, GroupId> engine_groups_;
  std::vector<Rank> senders_;  ///< The communicator of the latest send.
  std::map<std::tuple<std::string, NodeKind, Collective, Bytes, std::uint32_t,
                      std::shared_ptr<const PairSizes>, std::optional<NumberType>, ReduceOperator>,
           std::shared_ptr<const Program>>
      programs_;
  std::shared_ptr<const std::vector<Time>> simulated_cost_;
  std::map<RankProgramId, Running> running_;
  std::vector<NodeEvent> ended_;
};

}  // namespace rankcast::live
