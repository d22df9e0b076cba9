#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "engine/fast/planned_traffic.h"
#include "engine/survey/batch_run.h"
#include "engine/sweep/step_kernel.h"

namespace rankcast::engine {

/// A kept time that no event has decided yet.
inline constexpr Time not_yet = Time::max();

struct SweptCell {
  [[nodiscard]] std::uint32_t width() const { return static_cast<std::uint32_t>(columns.count); }
  [[nodiscard]] Rank rank(std::uint32_t place) const { return columns.ranks[place]; }
  [[nodiscard]] Time& kept(std::uint32_t row, std::uint32_t place) const {
    return columns.table[row * columns.stride + place];
  }
  [[nodiscard]] std::span<const Time> table() const {
    return {columns.table, plan->kept_rows * columns.stride};
  }

  const SweepPlan* plan = nullptr;
  RankColumns columns;
  GroupId group;
  /// Cells of one sort give the same times for the same inputs. None with jitter, or a changing
  /// speed.
  std::uint32_t sort = none;
  std::uint32_t first_group = 0;  ///< Of its ranks' groups, which lie slot by slot.
};

/// Neighbouring ranks of a cell.
struct Places {
  [[nodiscard]] std::uint32_t end() const { return first + count; }

  std::uint32_t cell = 0;
  std::uint32_t first = 0;
  std::uint32_t count = 1;
};

/// The ranks of a planned run, arranged in cells, with the times that are kept for them.
class Cells {
 public:
  struct Place {
    RankProgramId rank_program;  ///< Not valid for a rank that folding has left out.
    std::uint32_t cell = none;
    std::uint32_t place = 0;
  };

  /// Null if a program cannot be swept, or the kept times would not fit in memory.
  static std::unique_ptr<Cells> of(const BatchRun& run);
  explicit Cells(const BatchRun& run);

  [[nodiscard]] const Place& place_of(Rank rank) const { return places_[rank.index()]; }
  [[nodiscard]] const SweptCell& cell_of(Rank rank) const { return cells[place_of(rank).cell]; }
  [[nodiscard]] const RankProgram& rank_program_of(Rank rank) const {
    return run.rank_programs[place_of(rank).rank_program.index()];
  }
  [[nodiscard]] const PlannedGroup& planned(GroupId group) const {
    return run.options.planned->groups[group.index()];
  }
  [[nodiscard]] const PlannedPeer& planned(Rank rank, std::uint32_t peer_slot) const {
    return run.options.planned->peer(place_of(rank).rank_program, peer_slot);
  }
  [[nodiscard]] GroupId group_of(const SweptCell& cell, std::uint32_t place,
                                 std::uint32_t slot) const {
    return groups_[cell.first_group + slot * cell.width() + place];
  }
  /// The first slot in which a rank has this peer. None if there is none, or no such rank.
  [[nodiscard]] std::uint32_t slot_of_peer(Rank rank, Rank peer) const;
  [[nodiscard]] double nodes_without_events() const;
  /// The receive of a send, or the send of a receive.
  [[nodiscard]] std::optional<RankNode> partner_of(RankNode node) const;

  const BatchRun run;
  const StepKernel kernel;
  std::vector<SweptCell> cells;
  std::uint32_t sorts = 0;

 private:
  /// A compiled program, its costs, the slot of the cell's group, and that group's calls and
  /// rivals.
  using PlanKey =
      std::tuple<const CompiledProgram*, const Time*, std::uint32_t, const void*, std::uint64_t>;

  [[nodiscard]] std::uint32_t busiest_lone_slot(const RankProgram& rank_program,
                                                const CompiledProgram& program) const;
  [[nodiscard]] bool forms_a_cell(GroupId group, std::span<const PlanKey> keys) const;
  bool add_cells();
  bool add_cell(std::span<const Rank> ranks, GroupId group, const PlanKey& key);
  void add_ranks(std::span<const Rank> ranks, SweptCell& cell);
  void add_calls(SweptCell& cell);
  bool make_tables();
  void find_sorts();

  ProgramCompiler compiler_;
  std::map<PlanKey, SweepPlan> plans_;
  std::vector<Place> places_;  ///< By rank.
  // Cell by cell.
  std::vector<Rank> ranks_;
  std::vector<double> compute_scales_;
  std::vector<std::uint64_t> jitter_streams_;
  std::vector<const SpeedHistory*> speeds_;
  std::vector<GroupId> groups_;
  std::vector<Time> tables_;
  // Cells with equal ones share them.
  std::set<std::vector<Time>> call_ends_;
  std::set<std::vector<std::uint32_t>> call_blocks_;
};

}  // namespace rankcast::engine
