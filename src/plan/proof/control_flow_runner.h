#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "plan/proof/step_relations.h"

namespace rankcast::plan {

/// Where a run of a plan's control flow stands.
struct Progress {
  std::vector<std::uint32_t> next_step;    ///< By lane.
  std::vector<std::uint32_t> chunks_done;  ///< By lane: of a step that takes several messages.
  std::vector<std::uint32_t> queued;       ///< By connection.
  std::vector<std::int64_t> units;         ///< By semaphore.
  std::vector<std::int64_t> demand;        ///< By semaphore: what its remaining waits take.
};

struct RunRules {
  std::uint32_t depth = 0;  ///< Of connections; 0 for no limit.
  std::uint32_t chunks_per_message = nobody;
  /// Leaves to the caller each wait that could take what another lane needs.
  bool holds_contests = false;
  /// This step never happens. Contested waits then take nothing, so that whatever any schedule
  /// reaches without the step is reached.
  std::uint32_t withheld = nobody;
};

/// Runs control flow, with no data. Unless lanes contest a semaphore, a step that can run stays
/// able to, so every schedule stops in the same place and one run speaks for all.
class ControlFlowRunner {
 public:
  ControlFlowRunner(const StepRelations& links, RunRules rules);

  [[nodiscard]] Progress start() const;
  /// Runs until no lane can go on, appending the steps that end to `order` if it is given.
  void settle(Progress& progress, std::vector<std::uint32_t>* order = nullptr);
  /// Whether the lane's next step, or next message, could run now.
  [[nodiscard]] bool is_ready(const Progress& progress, std::uint32_t lane) const;
  void advance(Progress& progress, std::uint32_t lane);

  [[nodiscard]] bool is_done(const Progress& progress, std::uint32_t step) const {
    return progress.next_step[flat_.steps[step].lane] > step;
  }
  [[nodiscard]] bool finished(const Progress& progress) const;
  /// Who waits for whom, in a run that has stopped short.
  [[nodiscard]] std::string describe_hang(const Progress& progress) const;

 private:
  enum class Need : std::uint8_t { step, barrier, packets, data, room, semaphore, withheld };
  struct Obstacle {
    Need need;
    std::uint32_t index;  ///< Of a step, connection or semaphore.
  };

  [[nodiscard]] std::optional<Obstacle> obstacle(const Progress& progress,
                                                 std::uint32_t index) const;
  [[nodiscard]] std::optional<Obstacle> partner_obstacle(const Progress& progress,
                                                         std::uint32_t index) const;
  [[nodiscard]] std::optional<Obstacle> action_obstacle(const Progress& progress,
                                                        std::uint32_t index) const;
  [[nodiscard]] bool is_behind_withheld_port(std::uint32_t index) const;
  [[nodiscard]] std::uint32_t lane_in_the_way(const Progress& progress, Obstacle obstacle) const;
  [[nodiscard]] std::uint32_t queue_of(Obstacle obstacle) const;
  void wake(std::uint32_t queue);

  const StepRelations& links_;
  const Unrolled& flat_;
  RunRules rules_;
  bool withholds_port_ = false;
  std::deque<std::uint32_t> ready_;
  /// Lanes that sleep on a step, a connection or a semaphore, as linked lists.
  std::vector<std::uint32_t> first_sleeper_;
  std::vector<std::uint32_t> next_sleeper_;
};

}  // namespace rankcast::plan
