#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/ids.h"
#include "base/units.h"
#include "cluster/cluster.h"
#include "engine/contract/observer.h"
#include "engine/contract/rules.h"
#include "engine/fast/fast_paths.h"
#include "plan/planner.h"
#include "workload/costs/rank_program.h"
#include "workload/workload.h"

namespace rankcast {

namespace engine {
struct PlannedTraffic;
}

struct EngineOptions {
  Rules rules;
  FastPaths fast_paths;
  /// If not zero, simultaneous events are handled in a random order, which must change nothing.
  std::uint64_t shuffle_seed = 0;
  /// Called every few milliseconds of work. It may throw to abandon the run.
  std::function<void(Time now, std::uint64_t finished_nodes)> progress;
  /// If set, it replaces the planner. It must outlive the engine.
  const engine::PlannedTraffic* planned = nullptr;
};

struct WorkCounters {
  std::uint64_t nodes = 0;
  std::uint64_t events = 0;
  std::uint64_t transfers = 0;  ///< Those that went through a network model.
  std::uint64_t collectives = 0;
  std::uint64_t reused_collectives = 0;
  std::uint64_t disturbed_collectives = 0;  ///< Reused, and then replayed for other traffic.
  std::uint64_t resumed_collectives = 0;    ///< Times that one was left alone and ran ahead again.
  std::uint64_t steady_stretches = 0;       ///< Times that one ran ahead on shared links.
  std::uint64_t run_ahead_collectives = 0;
  std::uint64_t lagged_collectives = 0;  ///< Timed from their members' starts and known lags.
  std::uint64_t compiled_passes = 0;     ///< Passes of a lane's loop that a recurrence ran.
  std::uint64_t skipped_passes = 0;      ///< Those that it jumped, as periods or in closed form.
  std::uint64_t solved_rings = 0;
  std::uint64_t folded_exchanges = 0;   ///< Timed by classes of pairs.
  std::uint64_t bundled_transfers = 0;  ///< Those that joined another on its route.
  std::uint64_t component_solves = 0;
  std::uint64_t propagated_solves = 0;
  std::uint64_t folded_ranks = 0;  ///< Those that another stood for.
  std::uint64_t folded_lanes = 0;  ///< Likewise, in the distinct calls of groups that share links.
  std::uint64_t lone_sends = 0;    ///< Those that began with their links to themselves.
  std::uint64_t disturbed_sends = 0;     ///< Of these, those that met other traffic.
  std::uint64_t swept_nodes = 0;         ///< Those that were timed without an event.
  std::uint64_t link_changes = 0;        ///< Instants at which links changed.
  std::uint64_t rerouted_transfers = 0;  ///< Those that left their collective's or send's route.
  std::uint64_t shared_sweeps = 0;       ///< Segments whose times a cell took from an equal one.
};

/// The fast engine. The cluster, planner and observer must outlive it.
class Engine {
 public:
  Engine(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options = {});
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// Groups and rank programs are numbered from 0, in the order of these calls.
  GroupId add_group(Group group);
  /// The rank program starts at rank_program.start, or now if that has passed. Its collectives are
  /// numbered after those of the rank's earlier rank programs. Stream order holds within a rank
  /// program, not between rank programs.
  RankProgramId submit(RankProgram rank_program);

  [[nodiscard]] Time now() const;
  /// Empty if nothing more can happen without another rank program.
  [[nodiscard]] std::optional<Time> next_event_time();
  /// Handles everything up to and including `time`, which becomes now(). The observer may not
  /// call back into the engine.
  void advance_until(Time time);
  /// Runs until nothing more can happen. Throws an Error that says who waits for whom if a node
  /// is left unfinished.
  void run_to_end();
  /// Likewise, but returns false in place of that Error.
  [[nodiscard]] bool try_run_to_end();

  [[nodiscard]] WorkCounters counters() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
