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
              ? fmt::format("{} of {}", change.collective, counted(change.members, "rank"))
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

void write_change(JsonWriter& json, std::string_view key, const Change& change) {
  const auto side = [&](std::string_view name, const std::optional<double>& value) {
    value ? json.key(name).number(*value) : json.key(name).null();
  };
  json.key(key).begin_object();
  side("before", change.before);
  side("after", change.after);
  json.key("change").number(change.amount()).end_object();
}

void write_collective_changes(JsonWriter& json, const std::vector<CollectiveChange>& changes) {
  json.begin_array();
  for (const CollectiveChange& change : changes) {
    json.begin_object().key("collective").text(change.collective);
    if (!change.communicator.empty()) {
      json.key("communicator").text(change.communicator);
    }
    json.key("members").integer(change.members);
    json.key("algorithms_before").texts(change.algorithms_before);
    json.key("algorithms_after").texts(change.algorithms_after);
    write_change(json, "time_ns", change.time_ns);
    write_change(json, "critical_ns", change.critical_ns);
    json.end_object();
  }
  json.end_array();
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

std::string to_json(const DiffResult& result) {
  JsonDocument document("diff", result.warnings);
  JsonWriter& json = document.writer();
  json.key("before").text(result.before).key("after").text(result.after);
  write_change(json, "finish_ns", result.finish_ns);
  json.key("critical_path").begin_array();
  for (const PathChange& part : result.critical_path) {
    write_change(json.begin_object().key("part").text(part.part), "time_ns", part.time_ns);
    json.end_object();
  }
  json.end_array();
  write_collective_changes(json.key("collective_types"), result.collective_types);
  write_collective_changes(json.key("collectives"), result.collectives);
  json.key("ranks").begin_array();
  for (const RankChange& rank : result.ranks) {
    json.begin_object().key("rank").integer(rank.rank);
    write_change(json, "finish_ns", rank.finish_ns);
    write_change(json, "compute_ns", rank.compute_ns);
    write_change(json, "exposed_comm_ns", rank.exposed_comm_ns);
    json.end_object();
  }
  json.end_array().key("links").begin_array();
  for (const LinkChange& link : result.links) {
    json.begin_object().key("link").text(link.link);
    write_change(json, "busy_ns", link.busy_ns);
    write_change(json, "bytes", link.bytes);
    write_change(json, "bandwidth_gb_s", link.bandwidth_gb_s);
    json.end_object();
  }
  json.end_array();
  return document.finish();
}

}  // namespace rankcast
