#include "base/io/csv_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace rankcast {
namespace {

/// The number with `mark` before its decimals and anything else between its thousands, in plain
/// form. Empty if the text is not written so.
std::optional<std::string> read_with_mark(std::string_view text, char mark) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t decimals = std::min(text.find(mark), text.size());
  std::string_view whole = text.substr(0, decimals);
  std::string plain(whole.substr(0, whole.find_first_not_of(digits, 1)));
  whole.remove_prefix(plain.size());
  if (!whole.empty() && (plain.size() > 3 || plain.starts_with('0'))) {
    return std::nullopt;
  }
  while (!whole.empty()) {
    const std::size_t group = whole.find_first_of(digits);
    if (group == 0 || group > 3 || whole.size() < group + 3 ||
        whole.find_first_not_of("., '\u00a0\u202f\u2019") != group) {
      return std::nullopt;
    }
    plain += whole.substr(group, 3);
    whole.remove_prefix(group + 3);
  }
  if (decimals < text.size()) {
    plain.append(".").append(text.substr(decimals + 1));
  }
  return to_number(plain) ? std::optional(plain) : std::nullopt;
}

}  // namespace

bool find_data_line(std::string_view content, std::size_t& offset) {
  while (offset < content.size()) {
    const std::size_t end = std::min(content.find('\n', offset), content.size());
    const std::string_view line = trim(content.substr(offset, end - offset));
    const std::string_view first = line.substr(0, line.find_first_of(",;\t "));
    const bool is_failed_formula = first == "#N/A" || first.ends_with('!') || first.ends_with('?');
    if (!line.empty() && !line.starts_with("//") && (!line.starts_with('#') || is_failed_formula)) {
      return true;
    }
    offset = end + 1;
  }
  return false;
}

std::optional<CsvTable> CsvTable::with_column(std::string_view name, std::string_view content,
                                              const std::string& path) {
  constexpr int most_title_lines = 100;
  std::size_t start = 0;
  for (int line = 0; line < most_title_lines && find_data_line(content, start); ++line) {
    const std::size_t end = std::min(content.find('\n', start), content.size());
    for (const char separator : {',', ';', '\t'}) {
      CsvTable table(content.substr(0, end), path, separator, start);
      table.read_record();
      table.header_ = table.cells_;
      if (table.header_.size() > 1 && table.column(name)) {
        table.content_ = content;
        table.body_start_ = table.end_;
        return table;
      }
    }
    start = end;
  }
  return std::nullopt;
}

std::optional<std::size_t> CsvTable::column(std::string_view name) const {
  const std::string wanted = normalized_name(name);
  if (std::ranges::count(header_, wanted, normalized_name) > 1) {
    refuse(place(), fmt::format("the column {} appears twice", quote(name)), "remove one of them");
  }
  const auto found = std::ranges::find(header_, wanted, normalized_name);
  return found == header_.end() ? std::nullopt
                                : std::optional<std::size_t>(found - header_.begin());
}

bool CsvTable::read_record() {
  start_ = end_;
  cells_.assign(1, {});
  bool quoted = false;
  for (; end_ < content_.size() && (quoted || content_[end_] != '\n'); ++end_) {
    const char letter = content_[end_];
    if (letter == '"' && quoted && content_.substr(end_).starts_with("\"\"")) {
      cells_.back() += content_[end_++];
    } else if (letter == '"' && (quoted || cells_.back().empty())) {
      quoted = !quoted;
    } else if (letter == separator_ && !quoted) {
      cells_.emplace_back();
    } else if (letter != ' ' || quoted || !cells_.back().empty()) {
      cells_.back() += letter;
    }
  }
  return !quoted;
}

bool CsvTable::next_row() {
  do {
    if (!find_data_line(content_, end_)) {
      return false;
    }
    if (!read_record()) {
      refuse(place(), "a quotation mark is never closed", "close it, or remove the row");
    }
  } while (cells_ == header_ || std::ranges::all_of(cells_, &std::string::empty));
  if (cells_.size() != header_.size()) {
    refuse(place(),
           fmt::format("this row has {}, and the header has {}",
                       counted(std::ssize(cells_), "cell"), header_.size()),
           "give each row one cell for each column");
  }
  return true;
}

std::string CsvTable::place() const {
  return fmt::format("{}:{}", path_, std::ranges::count(content_.substr(0, start_), '\n') + 1);
}

char CsvTable::decimal_mark_of(std::size_t column) {
  CsvTable scan = *this;
  for (scan.end_ = body_start_; decimal_mark_ == 0 && scan.next_row();) {
    const std::string_view text = trim(scan.cell(column));
    if (const bool point = read_with_mark(text, '.').has_value();
        point != read_with_mark(text, ',').has_value()) {
      decimal_mark_ = point ? '.' : ',';
    }
  }
  return decimal_mark_;
}

std::string CsvTable::number(std::size_t column, bool is_whole) {
  const std::string_view text = trim(cells_[column]);
  // Semicolons between cells come with decimal commas.
  const char usual = separator_ == ';' ? ',' : '.';
  const std::size_t other = text.find_first_not_of("0123456789");
  if (other == std::string_view::npos ||
      (usual == '.' && text[other] == '.' && text.find_last_not_of("0123456789") == other)) {
    return std::string(text);
  }
  const auto point = read_with_mark(text, '.');
  const auto comma = read_with_mark(text, ',');
  if (!point || !comma || point == comma) {
    return point.value_or(comma.value_or(std::string(text)));
  }
  const char mark = text[text.find_first_of(".,")];
  const char decimal = mark == usual || is_whole ? usual : decimal_mark_of(column);
  if (decimal == 0) {
    refuse(place(), quote(text) + " may hold a decimal mark or a thousands separator",
           "save the table without thousands separators, and with commas and decimal points");
  }
  return decimal == '.' ? *point : *comma;
}

}  // namespace rankcast
