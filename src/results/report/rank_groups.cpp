#include "results/report/rank_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

#include "base/ranges.h"
#include "results/analysis/run_view.h"

namespace rankcast::report {
namespace {

/// By rank, that of its first rank program.
std::vector<const Program*> programs_of(std::span<const RankProgram> rank_programs,
                                        std::size_t ranks) {
  std::vector<const Program*> programs(ranks);
  for (auto rank_program = rank_programs.rbegin(); rank_program != rank_programs.rend();
       ++rank_program) {
    programs[rank_program->rank.index()] = rank_program->program.get();
  }
  return programs;
}

bool spend_alike(const RankAccount& a, const RankAccount& b, Time tolerance) {
  const auto near = [&](Time x, Time y) { return std::abs((x - y).count()) <= tolerance.count(); };
  return near(a.finish, b.finish) && near(a.compute, b.compute) &&
         near(a.exposed_comm, b.exposed_comm);
}

/// Empty if more than `most_groups` are needed.
std::optional<std::vector<std::vector<Rank>>> group_within(
    std::span<const Rank> ranks, const Accounting& accounting,
    const std::vector<const Program*>& programs, Time tolerance, std::size_t most_groups) {
  std::vector<std::vector<Rank>> groups;
  for (const Rank rank : ranks) {
    const RankAccount account = accounting.of(rank);
    const auto like = std::ranges::find_if(groups, [&](const std::vector<Rank>& group) {
      return programs[group[0].index()] == programs[rank.index()] &&
             spend_alike(accounting.of(group[0]), account, tolerance);
    });
    if (like != groups.end()) {
      like->push_back(rank);
    } else if (groups.size() < most_groups) {
      groups.push_back({rank});
    } else {
      return std::nullopt;
    }
  }
  return groups;
}

}  // namespace

bool sample_ranks(std::span<const RankProgram> rank_programs, std::size_t ranks,
                  std::size_t most_nodes, std::vector<bool>& chosen) {
  std::vector<std::size_t> nodes(ranks);
  for (const RankProgram& rank_program : rank_programs) {
    nodes[rank_program.rank.index()] += rank_program.program->nodes.size();
  }
  const std::vector<const Program*> programs = programs_of(rank_programs, ranks);
  std::set<const Program*> seen;
  std::vector<std::pair<std::size_t, std::size_t>> queue;  // Turn and rank.
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (chosen.empty() || chosen[rank]) {
      queue.emplace_back(seen.insert(programs[rank]).second ? 0 : KeyHash()(rank), rank);
    }
  }
  std::ranges::sort(queue);

  chosen.assign(ranks, false);
  std::size_t total = 0;
  for (const auto& [turn, rank] : queue) {
    if (total > 0 && total + nodes[rank] > most_nodes) {
      return true;
    }
    total += nodes[rank];
    chosen[rank] = true;
  }
  return false;
}

LikeRanks group_like_ranks(std::span<const Rank> ranks, const Accounting& accounting,
                           std::span<const RankProgram> rank_programs, std::size_t most_groups) {
  std::vector<const Program*> programs = programs_of(rank_programs, accounting.rank_count());
  if (std::set(programs.begin(), programs.end()).size() > most_groups) {
    std::ranges::fill(programs, nullptr);
  }
  const Time finish = accounting.finish();
  for (std::int64_t thousandths = 5;; thousandths *= 2) {
    const double tolerance = static_cast<double>(thousandths) / 1000;
    if (auto groups =
            group_within(ranks, accounting, programs, scaled(finish, tolerance), most_groups)) {
      return {std::move(*groups), tolerance};
    }
  }
}

std::string describe_ranks(std::span<const Rank> ranks) {
  constexpr std::size_t most_runs = 12;
  return format_ranges(ranks, most_runs);
}

}  // namespace rankcast::report
