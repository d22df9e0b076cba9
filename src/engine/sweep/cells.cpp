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
  jitter_streams_.reserve(run.rank_programs.size());
  speeds_.reserve(run.rank_programs.size());
}

std::uint32_t Cells::busiest_lone_slot(const RankProgram& rank_program,
                                       const CompiledProgram& program) const {
  constexpr std::size_t most_times_in_a_frame = std::size_t{1} << 24;
  std::uint32_t busiest = none;
  std::uint32_t most = 0;
  for (std::uint32_t slot = 0; slot < program.collectives_in_slot.size(); ++slot) {
    const GroupId group = rank_program.groups[slot];
    if (program.collectives_in_slot[slot] > most &&
        (planned(group).is_alone || planned(group).rival_slots != 0) &&
        run.groups[group.index()].members.size() * program.nodes.size() <= most_times_in_a_frame) {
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
    const PlannedGroup* const own = slot == none ? nullptr : &planned(rank_program.groups[slot]);
    keys.emplace_back(&program, rank_program.costs->data(), slot,
                      own == nullptr ? nullptr : own->call_at.data(),
                      own == nullptr ? 0 : own->rival_slots);
  }
  std::vector<bool> is_refused(run.groups.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const RankProgram& rank_program = run.rank_programs[index];
    if (place_of(rank_program.rank).cell != none) {
      continue;
    }
    const auto [program, costs, slot, calls, rivals] = keys[index];
    const GroupId group = slot == none ? GroupId() : rank_program.groups[slot];
    if (group.valid() && !is_refused[group.index()]) {
      is_refused[group.index()] = !forms_a_cell(group, keys);
    }
    const bool added =
        group.valid() && !is_refused[group.index()]
            ? add_cell(run.groups[group.index()].members, group, keys[index])
            : add_cell({&rank_program.rank, 1}, {}, {program, costs, none, nullptr, 0});
    if (!added) {
      return false;
    }
  }
  return true;
}

bool Cells::add_cell(std::span<const Rank> ranks, GroupId group, const PlanKey& key) {
  auto plan = plans_.find(key);
  if (plan == plans_.end()) {
    const RankProgram& first = rank_program_of(ranks.front());
    std::optional<SweepPlan> made =
        SweepPlan::of({*std::get<0>(key), *first.costs, std::get<2>(key),
                       group.valid() ? planned(group).call_at : std::span<const std::uint32_t>(),
                       std::get<4>(key), run.options.rules.overlap_slows() && first.feels_overlap});
    if (!made) {
      return false;
    }
    plan = plans_.emplace(key, std::move(*made)).first;
  }
  SweptCell cell{.plan = &plan->second, .group = group};
  add_ranks(ranks, cell);
  if (group.valid()) {
    add_calls(cell);
  }
  cells.push_back(cell);
  return true;
}

void Cells::add_ranks(std::span<const Rank> ranks, SweptCell& cell) {
  const std::size_t first = ranks_.size();
  cell.columns = {.count = ranks.size(),
                  .stride = ranks.size(),
                  .ranks = ranks_.data() + first,
                  .compute_scales = compute_scales_.data() + first,
                  .jitter_streams = jitter_streams_.data() + first,
                  .jitter = rank_program_of(ranks.front()).jitter};
  const std::size_t slots = cell.plan->collectives.size();
  cell.first_group = static_cast<std::uint32_t>(groups_.size());
  groups_.resize(groups_.size() + slots * ranks.size());
  for (std::uint32_t place = 0; place < ranks.size(); ++place) {
    const RankProgram& rank_program = rank_program_of(ranks[place]);
    places_[ranks[place].index()].cell = static_cast<std::uint32_t>(cells.size());
    places_[ranks[place].index()].place = place;
    ranks_.push_back(ranks[place]);
    compute_scales_.push_back(rank_program.compute_scale);
    jitter_streams_.push_back(jitter_stream(rank_program.jitter, ranks[place]));
    if (speeds_.emplace_back(rank_program.speeds.get()) != nullptr) {
      cell.columns.speeds = speeds_.data() + first;
    }
    for (std::size_t slot = 0; slot < slots; ++slot) {
      groups_[cell.first_group + slot * ranks.size() + place] = rank_program.groups[slot];
    }
  }
}

void Cells::add_calls(SweptCell& cell) {
  std::vector<Time> ends;
  std::vector<std::uint32_t> blocks;
  for (const TimedCall& call : planned(cell.group).calls) {
    ends.insert(ends.end(), call.ends.begin(), call.ends.end());
    blocks.push_back(call.schedule->blocks);
  }
  cell.columns.call_ends = call_ends_.insert(std::move(ends)).first->data();
  cell.columns.call_blocks = call_blocks_.insert(std::move(blocks)).first->data();
}

bool Cells::make_tables() {
  std::size_t times = 0;
  for (const SweptCell& cell : cells) {
    times += std::size_t{cell.plan->kept_rows} * cell.width();
  }
  if (Bytes(static_cast<std::int64_t>(times * sizeof(Time))) > machine_memory() / 2) {
    return false;
  }
  reserve_large(tables_, times);
  for (SweptCell& cell : cells) {
    cell.columns.table = tables_.data() + tables_.size();
    tables_.resize(tables_.size() + std::size_t{cell.plan->kept_rows} * cell.width(), not_yet);
    for (std::uint32_t place = 0; place < cell.width(); ++place) {
      cell.kept(start_row, place) = std::max(rank_program_of(cell.rank(place)).start, Time());
    }
  }
  return true;
}

void Cells::find_sorts() {
  using Key = std::tuple<const SweepPlan*, const Time*, const std::uint32_t*, std::vector<double>>;
  Numbering<Key> numbers;
  for (SweptCell& cell : cells) {
    if (const RankColumns& own = cell.columns; own.jitter.amplitude == 0 && own.speeds == nullptr) {
      cell.sort = numbers({cell.plan, own.call_ends, own.call_blocks,
                           std::vector(own.compute_scales, own.compute_scales + own.count)});
    }
  }
  sorts = numbers.size();
}

std::uint32_t Cells::slot_of_peer(Rank rank, Rank peer) const {
  if (rank.index() >= places_.size() || !place_of(rank).rank_program.valid()) {
    return none;
  }
  const std::vector<Rank>& peers = rank_program_of(rank).peers;
  const auto found = std::ranges::find(peers, peer);
  return found == peers.end() ? none : static_cast<std::uint32_t>(found - peers.begin());
}

double Cells::nodes_without_events() const {
  std::map<const SweepPlan*, double> ranks;
  for (const SweptCell& cell : cells) {
    ranks[cell.plan] += cell.width();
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
  const Rank peer = rank_program_of(node.rank).peers[box.peer_slot];
  const std::uint32_t slot = slot_of_peer(peer, node.rank);
  if (slot == none) {
    return std::nullopt;
  }
  const SweepPlan::MessageKey key{slot, !box.sends, box.tag, compiled.position};
  const auto& messages = cell_of(peer).plan->messages;
  const auto found = std::ranges::lower_bound(messages, std::pair(key, 0U));
  if (found == messages.end() || found->first != key) {
    return std::nullopt;
  }
  return RankNode{peer, found->second};
}

}  // namespace rankcast::engine
