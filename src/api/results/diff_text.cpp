#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "rankcast/diff.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

constexpr std::size_t most_diff_rows = 5;

std::string side_text(const std::optional<double>& nanoseconds) {
  return nanoseconds ? report::format_nanoseconds(*nanoseconds) : "-";
}

std::string amount_text(const Change& change) {
  const double amount = change.amount();
  if (round_to_time(std::abs(amount) * 1e3) == Time()) {
    return "same";
  }
  return (amount < 0 ? "-" : "+") + report::format_nanoseconds(std::abs(amount));
}

/// `row` gives the cells of one change.
template <typename Item, typename Row>
std::string diff_section(std::string_view title, std::string_view alignment,
                         std::vector<std::string> header, const std::vector<Item>& items, Row row) {
  if (items.empty()) {
    return "";
  }
  Table table(alignment);
  table.add(std::move(header));
  for (std::size_t i = 0; i < std::min(items.size(), most_diff_rows); ++i) {
    table.add(row(items[i]));
  }
  return fmt::format("\n{}\n{}{}", title, table.text("  "),
                     items.size() > most_diff_rows
                         ? fmt::format("  and {} more in --json\n", items.size() - most_diff_rows)
                         : "");
}

std::string path_changes_section(const DiffResult& result) {
  Table table("lrrr");
  for (const auto& [part, time] : result.critical_path) {
    if (time.before > 0 || time.after > 0) {
      table.add({part, side_text(time.before), side_text(time.after), amount_text(time)});
    }
  }
  return table.empty() ? "" : "\nCritical path: before, after and change\n" + table.text("  ");
}

std::vector<std::string> collective_cells(const CollectiveChange& change) {
  const bool replanned = change.algorithms_before != change.algorithms_after &&
                         change.time_ns.before && change.time_ns.after;
  return {change.communicator.empty()
              ? fmt::format("{} of {}{}", change.collective, counted(change.members, "rank"),
                            change.role.empty() ? "" : " (" + change.role + ")")
              : fmt::format("{} on {}", change.collective, change.communicator),
          side_text(change.time_ns.before),
          side_text(change.time_ns.after),
          amount_text(change.time_ns),
          amount_text(change.critical_ns),
          replanned ? fmt::format("{} -> {}", fmt::join(change.algorithms_before, ", "),
                                  fmt::join(change.algorithms_after, ", "))
                    : ""};
}

std::vector<std::string> rank_cells(const RankChange& rank) {
  return {fmt::format("rank {}", rank.rank), amount_text(rank.finish_ns),
          amount_text(rank.compute_ns), amount_text(rank.exposed_comm_ns)};
}

std::vector<std::string> link_cells(const LinkChange& link) {
  const auto [was, is] = link.bandwidth_gb_s;
  return {link.link, side_text(link.busy_ns.before), side_text(link.busy_ns.after),
          link.busy_ns.before && link.busy_ns.after ? amount_text(link.busy_ns) : "",
          was && is && *was != *is ? fmt::format("{:.4g} -> {:.4g} GB/s", *was, *is) : ""};
}

}  // namespace

std::string summary(const DiffResult& result) {
  const Change& finish = result.finish_ns;
  const std::string percent =
      finish.amount() != 0 && finish.before > 0
          ? fmt::format(", {:+.1f}%", 100 * finish.amount() / *finish.before)
          : "";
  const std::vector<std::string> header{"", "before", "after", "change", "on the critical path"};
  return fmt::format("Before     {}\nAfter      {}\nStep time  {} -> {} ({}{})\n", result.before,
                     result.after, side_text(finish.before), side_text(finish.after),
                     amount_text(finish), percent) +
         path_changes_section(result) +
         diff_section("Collectives, for the mean communicator", "lrrrrl", header,
                      result.collective_types, collective_cells) +
         (result.collectives.size() > result.collective_types.size()
              ? diff_section("Communicators", "lrrrrl", header, result.collectives,
                             collective_cells)
              : "") +
         diff_section("Ranks", "lrrr", {"", "finish", "compute", "exposed communication"},
                      result.ranks, rank_cells) +
         diff_section("Links, by the time that their bytes take", "lrrrl",
                      {"", "before", "after", "change"}, result.links, link_cells);
}

template <typename Visit>
void visit_keys(const Change& change, const Visit& visit) {
  visit("before", change.before);
  visit("after", change.after);
  visit("change", change.amount());
}

template <typename Visit>
void visit_keys(const CollectiveChange& change, const Visit& visit) {
  visit("collective", change.collective);
  visit("role", change.role);
  if (!change.communicator.empty()) {
    visit("communicator", change.communicator);
  }
  visit("members", change.members);
  visit("algorithms_before", change.algorithms_before);
  visit("algorithms_after", change.algorithms_after);
  visit("time_ns", change.time_ns);
  visit("critical_ns", change.critical_ns);
}

RANKCAST_JSON_KEYS(PathChange, part, time_ns)
RANKCAST_JSON_KEYS(RankChange, rank, finish_ns, compute_ns, exposed_comm_ns)
RANKCAST_JSON_KEYS(LinkChange, link, busy_ns, bytes, bandwidth_gb_s)
RANKCAST_JSON_KEYS(DiffResult, before, after, finish_ns, critical_path, collective_types,
                   collectives, ranks, links)

std::string to_json(const DiffResult& result) { return json_of("diff", result); }

}  // namespace rankcast
