#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "api/common/json_document.h"
#include "api/options/option_words.h"
#include "api/run/budget.h"
#include "base/table.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "rankcast/reports.h"
#include "rankcast/search.h"
#include "results/analysis/result_keys.h"
#include "results/report/analysis_output.h"
#include "results/report/page.h"

namespace rankcast {

RANKCAST_JSON_KEYS(SearchRow, cluster, flags, finish_ns, tokens_per_second, mfu, memory_bytes,
                   capacity_bytes, days, gpu_hours, cost, checkpoint_interval_s, goodput, tp, cp,
                   pp, dp, ep, etp, interleave, micro_batch, sequence_parallel, sharding, recompute,
                   recompute_layers, bound_ns, breakdown)
RANKCAST_JSON_KEYS(SearchResult, model, parameters, gpus, step_tokens, clusters, complete, rows,
                   others, counters)

namespace {

struct SearchColumn {
  std::string heading;
  char alignment = 'r';
  std::function<std::string(const SearchRow&)> cell;
  std::string unremarkable;  ///< It is left out if all its cells are this.
};

std::string recomputation_cell(const SearchRow& row) {
  if (row.recompute_layers == 0) {
    return row.recompute;
  }
  return (row.recompute == "none" ? "" : row.recompute + " and ") +
         counted(row.recompute_layers, "layer");
}

std::vector<SearchColumn> search_columns(const SearchResult& result) {
  const auto degree = [](std::int64_t SearchRow::* member) {
    return [member](const SearchRow& row) { return std::to_string(row.*member); };
  };
  const auto figure = [](std::optional<double> SearchRow::* member) {
    return
        [member](const SearchRow& row) { return row.*member ? format_figure(*(row.*member)) : ""; };
  };
  const auto share = [](std::optional<double> SearchRow::* member) {
    return [member](const SearchRow& row) {
      return row.*member ? report::format_share(*(row.*member), 1) : "";
    };
  };
  return {
      {"cluster", 'l', [](const SearchRow& row) { return row.cluster; },
       result.clusters.size() == 1 ? result.clusters.front() : ""},
      {"tp", 'r', degree(&SearchRow::tp)},
      {"cp", 'r', degree(&SearchRow::cp), "1"},
      {"pp", 'r', degree(&SearchRow::pp)},
      {"dp", 'r', degree(&SearchRow::dp)},
      {"ep", 'r', degree(&SearchRow::ep), "1"},
      {"etp", 'r',
       [](const SearchRow& row) { return row.etp == row.tp ? "" : std::to_string(row.etp); }},
      {"seq. parallel", 'l',
       [](const SearchRow& row) { return row.tp > 1 && !row.sequence_parallel ? "off" : ""; }},
      {"chunks", 'r', degree(&SearchRow::interleave), "1"},
      {"micro", 'r', degree(&SearchRow::micro_batch)},
      {"sharding", 'l', [](const SearchRow& row) { return row.sharding; }},
      {"recompute", 'l', recomputation_cell, "none"},
      {"step", 'r', [](const SearchRow& row) { return report::format_nanoseconds(row.finish_ns); }},
      {"tokens/s", 'r', [](const SearchRow& row) { return format_figure(row.tokens_per_second); }},
      {"MFU", 'r', share(&SearchRow::mfu)},
      {"memory", 'r', [](const SearchRow& row) { return format_size(Bytes(row.memory_bytes)); }},
      {"goodput", 'r', share(&SearchRow::goodput)},
      {"days", 'r', figure(&SearchRow::days)},
      {"cost", 'r', figure(&SearchRow::cost)},
  };
}

std::string layout_table(const SearchResult& result) {
  std::vector<SearchColumn> columns = search_columns(result);
  std::erase_if(columns, [&](const SearchColumn& column) {
    return std::ranges::all_of(
        result.rows, [&](const SearchRow& row) { return column.cell(row) == column.unremarkable; });
  });
  std::string alignment = "r";
  std::vector<std::string> cells{""};
  for (const SearchColumn& column : columns) {
    alignment += column.alignment;
    cells.push_back(column.heading);
  }
  Table table(alignment);
  table.add(cells);
  for (std::size_t place = 0; place < result.rows.size(); ++place) {
    cells = {std::to_string(place + 1)};
    for (const SearchColumn& column : columns) {
      cells.push_back(column.cell(result.rows[place]));
    }
    table.add(cells);
  }
  return table.text("  ");
}

/// A numbered line for each row.
std::string lines_by_row(const SearchResult& result,
                         const std::function<std::string(const SearchRow&)>& line) {
  Table table("rl");
  for (std::size_t place = 0; place < result.rows.size(); ++place) {
    table.add({std::to_string(place + 1), line(result.rows[place])});
  }
  return table.text("  ");
}

std::string parts_line(const SearchRow& row) {
  std::vector<std::string> parts;
  parts.reserve(row.breakdown.size());
  for (const StepPart& part : row.breakdown) {
    parts.push_back(part.part + " " + report::format_share(part.ns, row.finish_ns));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string to_json(const SearchResult& result) { return json_of("search", result); }

std::string report_html(const SearchResult& result) {
  return report::html_page(report::PageKind::search, to_json(result));
}

std::string summary(const SearchResult& result) {
  const auto layouts = result.counters.find("layouts");
  std::string text =
      fmt::format("Model      {} ({}), {} in a step\nCluster    {} ({})\n", result.model,
                  counted(result.parameters, "parameter"), counted(result.step_tokens, "token"),
                  fmt::join(result.clusters, "; "), counted(result.gpus, "GPU"));
  if (result.rows.empty()) {
    return text +
           (result.complete ? "No layout was found that fits.\n" : "No layout was simulated.\n");
  }
  text += fmt::format(
      "Searched   {}, of which memory and lower bounds left {} to simulate\n\n",
      counted(layouts == result.counters.end() ? 0 : static_cast<std::int64_t>(layouts->second),
              "layout"),
      counted(std::ssize(result.rows) + std::ssize(result.others), ""));
  text += layout_table(result);
  if (!result.rows.front().breakdown.empty()) {
    text += "\nWhere each step goes\n" + lines_by_row(result, parts_line);
  }
  return text + "\nFlags for rankcast gen transformer\n" +
         lines_by_row(result, [](const SearchRow& row) { return command_line(row.flags); });
}

}  // namespace rankcast
