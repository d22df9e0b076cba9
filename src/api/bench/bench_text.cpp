#include <fmt/core.h>

#include <span>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/bench.h"

namespace rankcast {
namespace {

std::string two_places(double value) { return fmt::format("{:.2f}", value); }

Table one_candidate_table(const BenchResult& result) {
  Table table("rrrrll");
  table.add({"size", "time (us)", "algbw (GB/s)", "busbw (GB/s)", "bound", "algorithm"});
  for (const BenchRow& row : result.rows) {
    table.add({format_size(Bytes(row.bytes)), two_places(row.time_us), two_places(row.algbw_gb_s),
               two_places(row.busbw_gb_s), row.bound, row.algorithm});
  }
  return table;
}

Table side_by_side_table(const BenchResult& result) {
  const std::size_t count = result.candidates.size();
  std::vector<std::string> header{"size"};
  header.insert(header.end(), result.candidates.begin(), result.candidates.end());
  header.insert(header.end(), {"best busbw (GB/s)", "winner"});
  Table table(std::string(count + 2, 'r'));
  table.add(header);
  for (std::size_t first = 0; first < result.rows.size(); first += count) {
    std::vector<std::string> cells{format_size(Bytes(result.rows[first].bytes))};
    std::string winners;
    double best_busbw = 0;
    for (const BenchRow& row : std::span(result.rows).subspan(first, count)) {
      cells.push_back(fmt::format("{:.2f} us {:<9}", row.time_us, "(" + row.bound + ")"));
      if (row.best) {
        winners += (winners.empty() ? "" : " = ") + row.candidate;
        best_busbw = row.busbw_gb_s;
      }
    }
    cells.insert(cells.end(), {two_places(best_busbw), winners});
    table.add(cells);
  }
  return table;
}

std::string rank_counts_of(const BenchResult& result) {
  std::string each;
  bool same = true;
  for (const BenchRow& row : std::span(result.rows).first(result.candidates.size())) {
    each += (each.empty() ? "" : ", ") + std::to_string(row.ranks);
    same = same && row.ranks == result.rows[0].ranks;
  }
  return same ? counted(result.rows[0].ranks, "rank") : each + " ranks (by column)";
}

}  // namespace

std::string summary(const BenchResult& result) {
  if (result.rows.empty()) {
    return "";
  }
  const Table table =
      result.candidates.size() > 1 ? side_by_side_table(result) : one_candidate_table(result);
  return fmt::format("{} on {} of {} ({} network model)\n\n{}", result.collective,
                     rank_counts_of(result), result.cluster, result.network_model,
                     table.text("  "));
}

RANKCAST_JSON_KEYS(BenchRow, bytes, time_us, algbw_gb_s, busbw_gb_s, algorithm, candidate, ranks,
                   best, bound, blocks)
RANKCAST_JSON_KEYS(BenchResult, collective, cluster, network_model, rows)

std::string to_json(const BenchResult& result) { return json_of("bench", result); }

}  // namespace rankcast
