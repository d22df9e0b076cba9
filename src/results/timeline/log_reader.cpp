#include "results/timeline/log_reader.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <vector>

#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "results/timeline/astra_log.h"
#include "results/timeline/log_row.h"

namespace rankcast {
namespace {

/// Moves past blank lines, comments and a spreadsheet's "sep=" line, but not past a row that
/// begins with an error such as #N/A. False at the end of the text.
bool find_log_row(std::string_view content, std::size_t& offset) {
  while (offset < content.size()) {
    const std::size_t end = std::min(content.find('\n', offset), content.size());
    const std::string_view line = trim(content.substr(offset, end - offset));
    if (!line.empty() && line != "#" && !line.starts_with("# ") && !line.starts_with("//") &&
        !line.starts_with("sep=")) {
      return true;
    }
    offset = end + 1;
  }
  return false;
}

/// Reads the cells of one record, whose quoted cells may span lines, and moves past it.
std::vector<std::string> read_csv_record(std::string_view content, std::size_t& offset,
                                         char separator, const LogRow& row) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (; offset < content.size() && (quoted || content[offset] != '\n'); ++offset) {
    const char letter = content[offset];
    if (letter == '"' && quoted && content.substr(offset).starts_with("\"\"")) {
      cells.back() += content[offset++];
    } else if (letter == '"' && (quoted || cells.back().empty())) {
      quoted = !quoted;
    } else if (letter == separator && !quoted) {
      cells.emplace_back();
    } else if (letter != ' ' || quoted || !cells.back().empty()) {
      cells.back() += letter;
    }
  }
  if (quoted) {
    row.refuse_row("a quotation mark is never closed");
  }
  return cells;
}

std::string_view without_formula_guard(std::string_view cell) {
  const bool guarded = cell.size() > 1 && cell[0] == '\'' &&
                       csv_guarded_starts.find(cell[1]) != std::string_view::npos;
  return cell.substr(guarded ? 1 : 0);
}

/// Semicolons between cells come with decimal commas, where a point may group thousands.
std::string with_decimal_point(LogColumn column, std::string cell, const LogRow& row) {
  using enum LogColumn;
  if (column == name || column == collective || column == communicator || column == algorithm) {
    return cell;
  }
  if (const std::size_t point = cell.find('.');
      point != std::string::npos && cell.size() == point + 4) {
    row.refuse_row(quote(cell) + " may hold a decimal point or a thousands separator");
  }
  std::ranges::replace(cell, ',', '.');
  return cell;
}

/// Columns go by their names, so they may be reordered, and a user's own are passed over.
void read_csv_log(std::string_view content, std::size_t offset, LogRow& row, SliceSink& sink) {
  const char separator = content[content.find_first_of(",;\t", offset)];
  std::vector<std::optional<LogColumn>> columns;
  row.begin(offset);
  for (const std::string& name : read_csv_record(content, offset, separator, row)) {
    const auto column = LogRow::column_named(name);
    if (column && std::ranges::find(columns, column) != columns.end()) {
      row.refuse_row(fmt::format("the column {} appears twice", quote(name)));
    }
    columns.push_back(column);
  }
  while (find_log_row(content, offset)) {
    row.begin(offset);
    const auto cells = read_csv_record(content, offset, separator, row);
    if (std::ranges::all_of(cells, &std::string::empty)) {
      continue;
    }
    if (cells.size() != columns.size()) {
      row.refuse_row(fmt::format("the row has {}, and the header has {}",
                                 counted(std::ssize(cells), "cell"), columns.size()));
    }
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      if (const auto column = columns[cell]) {
        row.set(*column, without_formula_guard(separator == ';'
                                                   ? with_decimal_point(*column, cells[cell], row)
                                                   : cells[cell]));
      }
    }
    row.send_to(sink);
  }
}

void read_json_lines_log(std::string_view content, std::size_t offset, LogRow& row,
                         SliceSink& sink) {
  simdjson::dom::parser parser;
  while (find_log_row(content, offset)) {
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
  const std::string first_line =
      find_log_row(content, offset)
          ? lower_case(trim(content.substr(offset, content.find('\n', offset) - offset)))
          : "";
  LogRow row(path, content);
  if (first_line.starts_with('{')) {
    read_json_lines_log(content, offset, row, sink);
  } else if (first_line.find("start_ns") != std::string::npos &&
             first_line.find_first_of(",;\t") != std::string::npos) {
    read_csv_log(content, offset, row, sink);
  } else if (is_astra_log(content)) {
    read_astra_log(path, content, sink, warnings);
  } else {
    refuse(path, first_line.empty() ? "the log is empty" : "this is not an event log",
           "give a file that --log wrote, or ASTRA-sim's log/log.log from a run with "
           "\"trace-enabled\": 1");
  }
}

}  // namespace rankcast
