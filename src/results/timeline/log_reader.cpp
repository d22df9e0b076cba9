#include "results/timeline/log_reader.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <utility>
#include <vector>

#include "base/io/csv_table.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "results/timeline/astra_log.h"
#include "results/timeline/log_row.h"

namespace rankcast {
namespace {

std::string_view without_formula_guard(std::string_view cell) {
  const bool guarded = cell.size() > 1 && cell[0] == '\'' &&
                       csv_guarded_starts.find(cell[1]) != std::string_view::npos;
  return cell.substr(guarded ? 1 : 0);
}

/// Columns go by their names, so they may be reordered, and a user's own are passed over.
void read_csv_log(CsvTable& table, LogRow& row, SliceSink& sink) {
  using enum LogColumn;
  std::vector<std::pair<LogColumn, std::size_t>> columns;
  for (std::size_t i = 0; i < log_column_names.size(); ++i) {
    if (const auto position = table.column(log_column_names[i])) {
      columns.emplace_back(static_cast<LogColumn>(i), *position);
    }
  }
  while (table.next_row()) {
    row.begin(table.offset());
    for (const auto& [column, position] : columns) {
      if (column == event || column == name || column == collective || column == communicator ||
          column == algorithm) {
        row.set(column, without_formula_guard(table.cell(position)));
      } else {
        row.set(column, without_formula_guard(table.number(position, column == bytes)));
      }
    }
    row.send_to(sink);
  }
}

void read_json_lines_log(std::string_view content, std::size_t offset, LogRow& row,
                         SliceSink& sink) {
  simdjson::dom::parser parser;
  while (find_data_line(content, offset)) {
    row.begin(offset);
    const std::string_view line = content.substr(offset, content.find('\n', offset) - offset);
    offset += line.size();
    simdjson::dom::object cells;
    if (parser.parse(line.data(), line.size()).get(cells) != simdjson::SUCCESS) {
      row.refuse_row(quote(line) + " is not one JSON object, as each line of a log is");
    }
    for (const auto [key, value] : cells) {
      if (const auto column = LogRow::column_named(key); column && !value.is_null()) {
        row.set(*column, value.is_string() ? std::string(value.get_string().value())
                                           : simdjson::minify(value));
      }
    }
    row.send_to(sink);
  }
}

}  // namespace

void read_log(const std::string& path, SliceSink& sink, Warnings& warnings) {
  if (is_folder(path)) {
    read_log(path + (path.ends_with('/') ? "log.log" : "/log.log"), sink, warnings);
    return;
  }
  const std::string file = read_text_file(path);
  const std::string_view content = file;
  std::size_t offset = 0;
  const bool is_empty = !find_data_line(content, offset);
  LogRow row(path, content);
  if (!is_empty && trim(content.substr(offset)).starts_with('{')) {
    read_json_lines_log(content, offset, row, sink);
  } else if (auto table = CsvTable::with_column("start_ns", content, path)) {
    read_csv_log(*table, row, sink);
  } else if (is_astra_log(content)) {
    read_astra_log(path, content, sink, warnings);
  } else {
    refuse(path, is_empty ? "the log is empty" : "this is not an event log",
           "give a file that --log wrote, or ASTRA-sim's log/log.log from a run with "
           "\"trace-enabled\": 1");
  }
}

}  // namespace rankcast
