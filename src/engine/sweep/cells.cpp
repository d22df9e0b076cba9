#include "engine/sweep/cells.h"

#include <algorithm>
#include <utility>

#include "base/huge_pages.h"
#include "base/machine.h"
#include "engine/survey/numbering.h"

namespace rankcast::engine {
namespace {

bool suits_a_sweep(const BatchRun& run) {
  constexpr std::size_t most_peers = 256;  // Finding their slots takes the square.
  return !run.options.rules.one_communication_slot &&
         std::ranges::all_of(run.rank_programs, [&](const RankProgram& rank_program) {
           return rank_program.peers.size() <= most_peers;
         });
}

}  // namespace

std::unique_ptr<Cells> Cells::of(const BatchRun& run) {
  if (run.rank_programs.empty() || !suits_a_sweep(run)) {
    return nullptr;
  }
  auto cells = std::make_unique<Cells>(run);
  if (!cells->add_cells() || !cells->make_tables()) {
    return nullptr;
  }
  cells->find_sorts();
  cells->list_slots();
  return cells;
}

Cells::Cells(const BatchRun& given)
    : run(given),
      kernel(run.options.rules, run.options.fast_paths),
      compiler_(run.options.rules),
      places_(run.rank_programs.back().rank.index() + 1) {
  for (std::size_t index = 0; index < run.rank_programs.size(); ++index) {
    places_[run.rank_programs[index].rank.index()].rank_program = RankProgramId(index);
  }
  // Cells point into these.
  ranks_.reserve(run.rank_programs.size());
  compute_scales_.reserve(run.rank_programs.size());
  speeds_.reserve(run.rank_programs.size());
}

std::uint32_t Cells::busiest_lone_slot(const RankProgram& rank_program,
                                       const CompiledProgram& program) const {
  std::uint32_t busiest = none;
  std::uint32_t most = 0;
  for (std::uint32_t slot = 0; slot < program.collectives_in_slot.size(); ++slot) {
    if (program.collectives_in_slot[slot] > most && planned(rank_program.groups[slot]).is_alone) {
      most = program.collectives_in_slot[slot];
      busiest = slot;
    }
  }
  return busiest;
}

bool Cells::forms_a_cell(GroupId group, std::span<const PlanKey> keys) const {
  const std::vector<Rank>& members = run.groups[group.index()].members;
  const PlanKey& first = keys[place_of(members.front()).rank_program.index()];
  const std::uint32_t slot = std::get<2>(first);
  return slot != none && std::ranges::all_of(members, [&](Rank rank) {
           return keys[place_of(rank).rank_program.index()] == first &&
                  rank_program_of(rank).groups[slot] == group &&
                  rank_program_of(rank).jitter == rank_program_of(members.front()).jitter;
         });
}

bool Cells::add_cells() {
  std::vector<PlanKey> keys;
  keys.reserve(run.rank_programs.size());
  for (const RankProgram& rank_program : run.rank_programs) {
    const CompiledProgram& program = compiler_.compile(rank_program);
    const std::uint32_t slot = busiest_lone_slot(rank_program, program);
    keys.emplace_back(&program, rank_program.costs->data(), slot,
                      slot == none ? nullptr : planned(rank_program.groups[slot]).call_at.data());
  }
  std::vector<bool> is_refused(run.groups.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const RankProgram& rank_program = run.rank_programs[index];
    if (place_of(rank_program.rank).cell != none) {
      continue;
    }
    const auto [program, costs, slot, calls] = keys[index];
    const GroupId group = slot == none ? GroupId() : rank_program.groups[slot];
    if (group.valid() && !is_refused[group.index()]) {
      is_refused[group.index()] = !forms_a_cell(group, keys);
    }
    const bool added = group.valid() && !is_refused[group.index()]
                           ? add_cell(run.groups[group.index()].members, group, keys[index])
                           : add_cell({&rank_program.rank, 1}, {}, {program, costs, none, nullptr});
    if (!added) {
      return false;
    }
  }
  return true;
}

bool Cells::add_cell(std::span<const Rank> ranks, GroupId group, const PlanKey& key) {
  auto plan = plans_.find(key);
  if (plan == plans_.end()) {
    std::optional<SweepPlan> made = SweepPlan::of(
        {*std::get<0>(key), *rank_program_of(ranks.front()).costs, std::get<2>(key),
         group.valid() ? planned(group).call_at : std::span<const std::uint32_t>(),
         run.options.rules.overlap_slows() && rank_program_of(ranks.front()).feels_overlap});
    if (!made) {
      return false;
    }
    plan = plans_.emplace(key, std::move(*made)).first;
  }
  cells.push_back({&plan->second,
                   {ranks.size(), nullptr, ranks.size(), ranks_.data() + ranks_.size(),
                    compute_scales_.data() + compute_scales_.size(),
                    group.valid() ? planned(group).calls.data() : nullptr,
                    rank_program_of(ranks.front()).jitter},
                   group});
  for (std::uint32_t place = 0; place < ranks.size(); ++place) {
    places_[ranks[place].index()].cell = static_cast<std::uint32_t>(cells.size() - 1);
    places_[ranks[place].index()].place = place;
    ranks_.push_back(ranks[place]);
    compute_scales_.push_back(rank_program_of(ranks[place]).compute_scale);
    if (speeds_.emplace_back(rank_program_of(ranks[place]).speeds.get()) != nullptr) {
      cells.back().ranks.speeds = &speeds_.back() - place;
    }
  }
  return true;
}

bool Cells::make_tables() {
  std::size_t times = 0;
  for (const SweptCell& cell : cells) {
    times += cell.plan->kept_rows * cell.ranks.count;
  }
  if (Bytes(static_cast<std::int64_t>(times * sizeof(Time))) > machine_memory() / 2) {
    return false;
  }
  reserve_large(tables_, times);
  for (SweptCell& cell : cells) {
    cell.ranks.table = tables_.data() + tables_.size();
    tables_.resize(tables_.size() + cell.plan->kept_rows * cell.ranks.count, not_yet);
    for (std::uint32_t place = 0; place < cell.ranks.count; ++place) {
      cell.kept(start_row, place) =
          std::max(rank_program_of(cell.ranks.ranks[place]).start, Time());
    }
  }
  return true;
}

void Cells::find_sorts() {
  Numbering<std::tuple<const SweepPlan*, std::vector<double>, std::vector<Time>>> numbers;
  std::tuple<const SweepPlan*, std::vector<double>, std::vector<Time>> key;
  auto& [plan, scales, ends] = key;
  for (SweptCell& cell : cells) {
    if (cell.ranks.jitter.amplitude != 0 || cell.ranks.speeds != nullptr) {
      continue;
    }
    plan = cell.plan;
    scales.assign(cell.ranks.compute_scales, cell.ranks.compute_scales + cell.ranks.count);
    ends.clear();
    if (cell.group.valid()) {
      for (const TimedCall& call : planned(cell.group).calls) {
        ends.insert(ends.end(), call.ends.begin(), call.ends.end());
        scales.push_back(call.schedule->blocks);  // They slow compute down too.
      }
    }
    cell.sort = numbers(key);
  }
  sorts = numbers.size();
}

void Cells::list_slots() {
  for (const RankProgram& rank_program : run.rank_programs) {
    Place& place = places_[rank_program.rank.index()];
    place.first_peer = static_cast<std::uint32_t>(peers_.size());
    place.first_group = static_cast<std::uint32_t>(groups_.size());
    groups_.insert(groups_.end(), rank_program.groups.begin(), rank_program.groups.end());
    for (const Rank rank : rank_program.peers) {
      Peer& peer = peers_.emplace_back(Peer{rank});
      if (rank.index() < places_.size() && place_of(rank).rank_program.valid()) {
        const std::vector<Rank>& theirs = rank_program_of(rank).peers;
        const auto found = std::ranges::find(theirs, rank_program.rank);
        peer.slot = found == theirs.end() ? none : found - theirs.begin();
      }
    }
  }
}

double Cells::nodes_without_events() const {
  std::map<const SweepPlan*, double> ranks;
  for (const SweptCell& cell : cells) {
    ranks[cell.plan] += static_cast<double>(cell.ranks.count);
  }
  double nodes = 0;
  for (const auto& [plan, count] : ranks) {
    const auto has_none = [](const SweepStep& step) { return !step.has_event(); };
    nodes += count * static_cast<double>(std::ranges::count_if(plan->steps, has_none));
  }
  return nodes;
}

std::optional<RankNode> Cells::partner_of(RankNode node) const {
  const CompiledProgram& program = *cell_of(node.rank).plan->program;
  const CompiledNode& compiled = program.nodes[node.index];
  const Mailbox& box = program.mailboxes[compiled.sequence];
  const Peer& peer = peers_[place_of(node.rank).first_peer + box.peer_slot];
  if (peer.slot == none) {
    return std::nullopt;
  }
  const SweepPlan::MessageKey key{peer.slot, !box.sends, box.tag, compiled.position};
  const auto& messages = cell_of(peer.rank).plan->messages;
  const auto found = std::ranges::lower_bound(messages, std::pair(key, 0U));
  if (found == messages.end() || found->first != key) {
    return std::nullopt;
  }
  return RankNode{peer.rank, found->second};
}

}  // namespace rankcast::engine
