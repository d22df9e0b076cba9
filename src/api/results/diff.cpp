#include "rankcast/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "api/results/result_file.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

/// Half a picosecond: what rounding to decimal can leave between equal times.
constexpr double least_change_ns = 0.0005;

double size_of(const Change& change) {
  const double size = std::abs(change.amount());
  return size < least_change_ns ? 0 : size;
}

/// Pairs up the items of both sides by `key`, with null for a side that lacks one. Returns the
/// changes whose `weight` is not zero, the heaviest first.
template <typename Item, typename Key, typename Compare, typename Weight>
auto changes_between(const std::vector<Item>& before, const std::vector<Item>& after, Key key,
                     Compare compare, Weight weight) {
  std::map<decltype(key(before[0])), std::pair<const Item*, const Item*>> pairs;
  for (const Item& item : before) {
    pairs[key(item)].first = &item;
  }
  for (const Item& item : after) {
    pairs[key(item)].second = &item;
  }
  std::vector<decltype(compare(nullptr, nullptr))> changes;
  for (const auto& [name, pair] : pairs) {
    auto change = compare(pair.first, pair.second);
    if (const auto heaviness = weight(change); heaviness != decltype(heaviness){}) {
      changes.push_back(std::move(change));
    }
  }
  std::ranges::stable_sort(changes, std::greater(), weight);
  return changes;
}

template <typename Item, typename Figure>
Change change_of(const Item* before, const Item* after, Figure figure) {
  const auto read = [&](const Item* item) -> std::optional<double> {
    return item != nullptr ? std::optional<double>(std::invoke(figure, *item)) : std::nullopt;
  };
  return {read(before), read(after)};
}

std::vector<CollectiveChange> collective_changes(const std::vector<CollectiveTotal>& before,
                                                 const std::vector<CollectiveTotal>& after) {
  // Rows pair up by role only where type and size leave a choice, so a renamed group still does.
  std::set<std::pair<std::string, std::uint32_t>> ambiguous;
  for (const std::vector<CollectiveTotal>* side : {&before, &after}) {
    std::set<std::pair<std::string, std::uint32_t>> seen;
    for (const CollectiveTotal& total : *side) {
      if (total.communicator.empty() && !seen.emplace(total.collective, total.members).second) {
        ambiguous.emplace(total.collective, total.members);
      }
    }
  }
  return changes_between(
      before, after,
      [&](const CollectiveTotal& total) {
        return std::tuple(total.collective, total.members, total.communicator,
                          ambiguous.contains({total.collective, total.members}) ? total.role : "");
      },
      [](const CollectiveTotal* a, const CollectiveTotal* b) {
        const CollectiveTotal& either = a != nullptr ? *a : *b;
        const auto mean_time = [](const CollectiveTotal& t) { return t.time_ns / t.communicators; };
        return CollectiveChange{either.collective,
                                either.communicator,
                                either.members,
                                a != nullptr ? a->algorithms : std::vector<std::string>(),
                                b != nullptr ? b->algorithms : std::vector<std::string>(),
                                change_of(a, b, mean_time),
                                change_of(a, b, &CollectiveTotal::critical_ns),
                                (b != nullptr ? *b : either).role};
      },
      [](const CollectiveChange& change) {
        return std::tuple(size_of(change.critical_ns), size_of(change.time_ns),
                          change.algorithms_before != change.algorithms_after);
      });
}

/// A rank whose own compute changed is a cause, and the others follow it, so it comes first.
std::vector<RankChange> rank_changes(const RunResult& before, const RunResult& after) {
  return changes_between(
      before.ranks, after.ranks, [](const RankResult& rank) { return rank.rank; },
      [](const RankResult* a, const RankResult* b) {
        return RankChange{(a != nullptr ? a : b)->rank, change_of(a, b, &RankResult::finish_ns),
                          change_of(a, b, &RankResult::compute_ns),
                          change_of(a, b, &RankResult::exposed_comm_ns)};
      },
      [](const RankChange& rank) {
        return rank.finish_ns.before && rank.finish_ns.after
                   ? std::tuple(size_of(rank.compute_ns), size_of(rank.finish_ns),
                                size_of(rank.exposed_comm_ns))
                   : std::tuple(0.0, 0.0, 0.0);
      });
}

/// A result lists only its busiest links. One that it leaves out counts as changed by at least
/// what it exceeds the least busy one listed.
std::vector<LinkChange> link_changes(const Analysis& before, const Analysis& after) {
  const auto busy_ns = [](const LinkTotal& link) { return link.bytes / link.bandwidth_gb_s; };
  const auto most_unlisted = [&](const Analysis& side) {
    const auto& links = side.busiest_links;
    return !links.empty() && links.size() < side.used_links ? busy_ns(links.back()) : 0;
  };
  return changes_between(
      before.busiest_links, after.busiest_links, [](const LinkTotal& link) { return link.link; },
      [&](const LinkTotal* a, const LinkTotal* b) {
        const auto or_unused = [&](Change change) {
          change.before = most_unlisted(before) == 0 ? change.before.value_or(0) : change.before;
          change.after = most_unlisted(after) == 0 ? change.after.value_or(0) : change.after;
          return change;
        };
        return LinkChange{(a != nullptr ? a : b)->link, or_unused(change_of(a, b, busy_ns)),
                          or_unused(change_of(a, b, &LinkTotal::bytes)),
                          change_of(a, b, &LinkTotal::bandwidth_gb_s)};
      },
      [&](const LinkChange& link) {
        const auto [was, is] = link.busy_ns;
        return size_of({was.value_or(std::min(is.value_or(0), most_unlisted(before))),
                        is.value_or(std::min(was.value_or(0), most_unlisted(after)))});
      });
}

}  // namespace

DiffResult diff(const RunResult& before, const RunResult& after) {
  const Analysis& was = before.analysis;
  const Analysis& is = after.analysis;
  DiffResult result{
      .before = before.workload + " on " + before.cluster,
      .after = after.workload + " on " + after.cluster,
      .finish_ns = {before.finish_ns, after.finish_ns},
      .collective_types = collective_changes(was.collective_types, is.collective_types),
      .collectives = collective_changes(was.collectives, is.collectives),
      .ranks = rank_changes(before, after),
      .links = link_changes(was, is)};
  for (const report::PathPartName& part : report::path_part_names) {
    result.critical_path.push_back(
        {std::string(part.words), {was.critical_path.*part.time, is.critical_path.*part.time}});
  }
  if (before.ranks.size() != after.ranks.size()) {
    result.warnings.push_back(
        fmt::format("the results have {} and {} ranks; only those in both are compared",
                    before.ranks.size(), after.ranks.size()));
  }
  return result;
}

DiffResult diff_files(const std::string& before, const std::string& after) {
  const RunResult first = read_run_result(before);
  DiffResult result = diff(first, read_run_result(after));
  result.before = before;
  result.after = after;
  return result;
}

}  // namespace rankcast
