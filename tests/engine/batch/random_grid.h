#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "base/random.h"
#include "engine/survey/batch_run.h"

namespace rankcast::test {

/// Gives each kind of collective a schedule of another shape.
class ShapePlanner final : public Planner {
 public:
  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;
  /// Near and far ranks, and small and large messages, pay differently.
  [[nodiscard]] plan::Path send_path(Rank from, Rank to, Bytes bytes) const override;

  std::uint64_t calls = 0;

 private:
  std::map<std::tuple<std::uint32_t, Bytes, Collective>, std::shared_ptr<plan::Schedule>> known_;
};

/// Ranks on a grid of tensor, data and pipeline parallelism, with a random program for each stage.
/// Times and sizes are multiples of a few units, so that ties are common.
struct RandomGrid {
  explicit RandomGrid(std::uint64_t seed);

  Random random;
  std::uint32_t width = 1;
  std::uint32_t replicas = 1;
  std::uint32_t stages = 1;
  bool is_tangled = false;  ///< Some nodes may overtake others in their queue.
  bool gathers_after_messages = false;
  bool shares_nodes = false;  ///< Two replicas do, and their collectives come late.
  int steps = 0;
  std::vector<Program> programs;
  std::vector<std::vector<Time>> costs;
  std::vector<std::vector<std::uint32_t>> tails;     ///< What the next node of a stage waits for.
  std::vector<std::vector<std::uint32_t>> branches;  ///< What runs beside that line.
  Cluster cluster;
  Rules rules;
  std::vector<Group> groups;
  std::vector<RankProgram> rank_programs;

 private:
  void add(std::uint32_t stage, Node node, Time cost);
  void add_step();
  void bind_ranks();
  void add_unevenness();
};

}  // namespace rankcast::test
