#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "engine/contract/twins.h"
#include "engine/survey/survey.h"

namespace rankcast::engine {

struct Symmetry;
class PathRouter;

/// A batch run with one rank, group, lane and link for each class of symmetric ones. They keep
/// their real numbers. A transfer weighs on a link as all of its class would, so contention is
/// exact, and the engine runs it as it does any other.
class FoldedRun {
 public:
  /// Null if ranks differ too much, or if a rank has two peers or two groups of one class, which a
  /// single twin could not tell apart.
  static std::shared_ptr<const FoldedRun> of(const std::shared_ptr<const Survey>& survey);
  FoldedRun(std::shared_ptr<const Survey> survey, const Symmetry& symmetry, Twins twins);

  [[nodiscard]] const BatchRun& run() const { return run_; }
  [[nodiscard]] const std::shared_ptr<const Twins>& twins() const { return twins_; }
  /// The lanes of groups that share links, less those that are executed for them.
  [[nodiscard]] std::uint64_t folded_lanes() const { return folded_lanes_; }

 private:
  void add_rank_program(RankProgram rank_program);
  void add_group(GroupId id, const Symmetry& symmetry, PathRouter& router);
  void gather_loads();
  void add_peers(const Symmetry& symmetry);

  std::shared_ptr<const Survey> survey_;
  std::shared_ptr<const Twins> twins_;
  std::vector<Group> groups_;  ///< Only twins have members.
  std::vector<RankProgram> rank_programs_;
  PlannedTraffic traffic_;
  std::deque<std::vector<Time>> ends_;                     ///< What the traffic's spans point to.
  std::vector<std::vector<std::vector<LinkLoad>>> loads_;  ///< Likewise, by group and call.
  std::uint64_t folded_lanes_ = 0;
  BatchRun run_;
};

}  // namespace rankcast::engine
