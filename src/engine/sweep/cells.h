#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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
  [[nodiscard]] Time& kept(std::uint32_t row, std::uint32_t place) const {
    return ranks.table[row * ranks.stride + place];
  }
  [[nodiscard]] std::span<const Time> table() const {
    return {ranks.table, plan->kept_rows * ranks.stride};
  }
  [[nodiscard]] CellRanks rank_at(std::uint32_t place) const {
    return {1,
            ranks.table + place,
            ranks.stride,
            ranks.ranks + place,
            ranks.compute_scales + place,
            ranks.calls,
            ranks.jitter,
            ranks.speeds == nullptr ? nullptr : ranks.speeds + place};
  }

  const SweepPlan* plan = nullptr;
  CellRanks ranks;
  GroupId group;
  /// Cells of one sort give the same times for the same inputs. None with jitter, or a changing
  /// speed.
  std::uint32_t sort = none;
};

/// The ranks of a planned run, arranged in cells, with the times that are kept for them.
class Cells {
 public:
  struct Place {
    RankProgramId rank_program;  ///< Not valid for a rank that folding has left out.
    std::uint32_t cell = none;
    std::uint32_t place = 0;
    std::uint32_t first_peer = 0;
    std::uint32_t first_group = 0;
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
  // These are asked for at every event, so they spare it the rank program and its vectors.
  [[nodiscard]] Rank peer_of(Rank rank, std::uint32_t slot) const {
    return peers_[place_of(rank).first_peer + slot].rank;
  }
  [[nodiscard]] GroupId group_of(Rank rank, std::uint32_t slot) const {
    return groups_[place_of(rank).first_group + slot];
  }
  [[nodiscard]] double nodes_without_events() const;
  /// The receive of a send, or the send of a receive.
  [[nodiscard]] std::optional<RankNode> partner_of(RankNode node) const;

  const BatchRun run;
  const StepKernel kernel;
  std::vector<SweptCell> cells;
  std::uint32_t sorts = 0;

 private:
  /// A rank, and the slot in which it has the one that names it.
  struct Peer {
    Rank rank;
    std::uint32_t slot = none;
  };
  /// A compiled program, its costs, the slot of the cell's group, and that group's calls.
  using PlanKey = std::tuple<const CompiledProgram*, const Time*, std::uint32_t, const void*>;

  [[nodiscard]] std::uint32_t busiest_lone_slot(const RankProgram& rank_program,
                                                const CompiledProgram& program) const;
  [[nodiscard]] bool forms_a_cell(GroupId group, std::span<const PlanKey> keys) const;
  bool add_cells();
  bool add_cell(std::span<const Rank> ranks, GroupId group, const PlanKey& key);
  bool make_tables();
  void find_sorts();
  void list_slots();

  ProgramCompiler compiler_;
  std::map<PlanKey, SweepPlan> plans_;
  std::vector<Place> places_;  ///< By rank.
  std::vector<Rank> ranks_;    ///< Cell by cell, as are the scales and the tables.
  std::vector<double> compute_scales_;
  std::vector<const SpeedHistory*> speeds_;
  std::vector<Time> tables_;
  std::vector<Peer> peers_;
  std::vector<GroupId> groups_;
};

}  // namespace rankcast::engine
