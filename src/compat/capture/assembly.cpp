#include "compat/capture/assembly.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/ranges.h"
#include "compat/capture/tiling.h"

namespace rankcast::recording {
namespace {

class StepSpreader {
 public:
  StepSpreader(const Survey& survey, std::uint32_t ranks) : survey_(survey), ranks_(ranks) {}

  Assembly assemble() {
    workload_.ranks.resize(ranks_);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      outcome_of_.push_back(survey_.expected_of(Rank(rank)));
      place(Rank(rank));
    }
    for (const RankKind& kind : kinds_) {
      const std::shared_ptr<const Program> program = with_pair_sizes(kind.outcome->step);
      for (const Rank rank : kind.ranks) {
        workload_.ranks[rank.index()].program = program;
      }
    }
    name_groups();
    return {std::move(workload_), std::move(kinds_)};
  }

 private:
  /// A group of a captured step, and the copies of it that have been made.
  struct Copies {
    std::optional<std::vector<TilePlace>> places;
    std::map<Rank, std::pair<GroupId, std::uint32_t>> of_rank;  ///< With the rank's position.
  };

  void place(Rank rank) {
    const SharedOutcome& outcome = outcome_of_[rank.index()];
    auto kind = std::ranges::find_if(
        kinds_, [&](const RankKind& known) { return survey_.are_alike(*known.outcome, *outcome); });
    if (kind == kinds_.end()) {
      kind = kinds_.insert(kind, {.outcome = outcome});
    }
    kind->ranks.push_back(rank);
    kind->allocated = std::max(kind->allocated, outcome->allocated);
    kind->reserved = std::max(kind->reserved, outcome->reserved);
    if (survey_.outcomes().contains(rank)) {
      kind->ran.push_back(rank);
    }
    const CapturedStep& step = outcome->step;
    RankTrace& trace = workload_.ranks[rank.index()];
    std::vector<std::uint32_t> positions;
    for (const ProcessGroup& group : step.groups) {
      const auto [id, position] = copy_for(rank, group, step.rank);
      trace.groups.push_back(id);
      positions.push_back(position);
    }
    for (const auto [slot, distance] : step.peers) {
      const std::vector<Rank>& members = workload_.groups[trace.groups[slot].index()].members;
      trace.peers.push_back(members[(positions[slot] + distance) % members.size()]);
    }
  }

  /// Most groups tile the job. One that does not, such as that of a pipeline's two ends, moves as
  /// far as the rank is from the group's owner.
  std::pair<GroupId, std::uint32_t> copy_for(Rank rank, const ProcessGroup& group, Rank owner) {
    const auto [entry, is_new] = copies_.try_emplace(&group);
    Copies& copies = entry->second;
    if (is_new) {
      copies.places = tile_ranks(group.members, ranks_);
    }
    if (!copies.of_rank.contains(rank)) {
      const std::int64_t shift = copies.places ? (*copies.places)[rank.index()].shift
                                               : std::int64_t{rank.index()} - owner.index();
      const std::vector<Rank> members = shifted(group, shift, rank);
      const auto known = ids_.try_emplace({members, group.ordinal}, workload_.groups.size());
      if (known.second) {
        workload_.groups.push_back({group.name, members});
      }
      for (std::uint32_t position = 0; position < members.size(); ++position) {
        copies.of_rank[members[position]] = {known.first->second, position};
      }
    }
    return copies.of_rank.at(rank);
  }

  [[nodiscard]] std::vector<Rank> shifted(const ProcessGroup& group, std::int64_t shift,
                                          Rank rank) const {
    std::vector<Rank> members;
    for (const Rank member : group.members) {
      const std::int64_t moved = member.index() + shift;
      if (moved < 0 || moved >= ranks_) {
        refuse("the script",
               fmt::format("rank {} can have no group like that of {}", rank.index(),
                           named_ranges("rank", group.members, 4)),
               "give --all-ranks, which runs every rank");
      }
      members.emplace_back(moved);
    }
    return members;
  }

  /// What each member sends in an all-to-all of this step, which is the `nth` of its group.
  [[nodiscard]] PairSizes pair_sizes(const CapturedStep& step, const AllToAll& exchange,
                                     std::size_t nth) const {
    const GroupId group =
        workload_.ranks[step.rank.index()].groups[step.program->nodes[exchange.node].slot];
    PairSizes sizes;
    for (const Rank member : workload_.groups[group.index()].members) {
      const CapturedStep& own = outcome_of_[member.index()]->step;
      const std::vector<Bytes>* row = &exchange.splits.sent;
      std::size_t seen = 0;
      for (const AllToAll& other : own.all_to_alls) {
        const std::uint32_t slot = own.program->nodes[other.node].slot;
        if (workload_.ranks[member.index()].groups[slot] == group && seen++ == nth) {
          row = &other.splits.sent;
          break;
        }
      }
      sizes.bytes.insert(sizes.bytes.end(), row->begin(), row->end());
    }
    return sizes;
  }

  [[nodiscard]] std::shared_ptr<const Program> with_pair_sizes(const CapturedStep& step) const {
    Program program = *step.program;
    std::map<std::uint32_t, std::size_t> earlier_in_slot;
    for (const AllToAll& exchange : step.all_to_alls) {
      Node& node = program.nodes[exchange.node];
      PairSizes sizes = pair_sizes(step, exchange, earlier_in_slot[node.slot]++);
      if (std::ranges::min(sizes.bytes) != std::ranges::max(sizes.bytes)) {
        node.pair_sizes = std::make_shared<const PairSizes>(std::move(sizes));
      }
    }
    return std::make_shared<const Program>(std::move(program));
  }

  /// Copies become neighbours named "tp.0", "tp.1" and so on, which JSON holds as one family.
  void name_groups() {
    using FamilyKey = std::tuple<std::string, std::vector<std::uint32_t>, std::uint32_t>;
    std::map<FamilyKey, std::vector<GroupId>> families;
    for (const auto& [key, id] : ids_) {
      std::vector<std::uint32_t> distances;
      distances.reserve(key.first.size());
      for (const Rank member : key.first) {
        distances.push_back(member.index() - key.first.front().index());
      }
      families[{workload_.groups[id.index()].name, distances, key.second}].push_back(id);
    }
    std::vector<Group> groups;
    std::vector<GroupId> renumbered(workload_.groups.size());
    std::map<std::string, int> uses;
    for (const auto& [shape, ids] : families) {
      std::string name = std::get<0>(shape);
      if (const int use = ++uses[name]; use > 1) {
        name += fmt::format(" {}", use);
      }
      for (std::size_t copy = 0; copy < ids.size(); ++copy) {
        renumbered[ids[copy].index()] = GroupId(groups.size());
        groups.push_back({ids.size() > 1 ? fmt::format("{}.{}", name, copy) : name,
                          std::move(workload_.groups[ids[copy].index()].members)});
      }
    }
    workload_.groups = std::move(groups);
    for (RankTrace& trace : workload_.ranks) {
      for (GroupId& group : trace.groups) {
        group = renumbered[group.index()];
      }
    }
  }

  const Survey& survey_;
  std::uint32_t ranks_;
  Workload workload_;
  std::vector<RankKind> kinds_;
  std::vector<SharedOutcome> outcome_of_;
  std::map<const ProcessGroup*, Copies> copies_;
  std::map<std::pair<std::vector<Rank>, std::uint32_t>, GroupId> ids_;
};

}  // namespace

Assembly assemble(const Survey& survey, std::uint32_t ranks) {
  return StepSpreader(survey, ranks).assemble();
}

}  // namespace rankcast::recording
