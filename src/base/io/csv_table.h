#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rankcast {

/// A table as programs and spreadsheets save it: with commas, semicolons or tabs, quoted cells, a
/// title above the header, and empty rows and comments anywhere.
class CsvTable {
 public:
  /// The header is the first row that has the column `name`. Empty if there is none near the top.
  /// `content` has only "\n" between lines, and must outlive the table.
  static std::optional<CsvTable> with_column(std::string_view name, std::string_view content,
                                             const std::string& path);

  /// Names are compared by normalized_name. Refuses one that appears twice.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;

  /// False at the end. Refuses a row whose cells are not as many as the header's.
  bool next_row();
  /// Of the current row, which is the header at first.
  [[nodiscard]] std::size_t offset() const { return start_; }
  [[nodiscard]] std::string place() const;
  [[nodiscard]] const std::string& cell(std::size_t column) const { return cells_[column]; }
  /// The cell with a decimal point and no thousands separators. Refuses one such as 1,500 where it
  /// may mean either, unless the column `is_whole` or its other cells tell.
  [[nodiscard]] std::string number(std::size_t column, bool is_whole);

 private:
  CsvTable(std::string_view content, std::string path, char separator, std::size_t start)
      : content_(content), path_(std::move(path)), separator_(separator), end_(start) {}

  /// Returns false if a quotation mark is never closed.
  bool read_record();
  char decimal_mark_of(std::size_t column);

  std::string_view content_;
  std::string path_;
  char separator_;
  std::size_t start_ = 0;
  std::size_t end_;
  std::size_t body_start_ = 0;
  std::vector<std::string> header_;
  std::vector<std::string> cells_;
  char decimal_mark_ = 0;  ///< Zero until a doubtful cell asks for it.
};

/// Moves `offset` past blank lines and comments. False at the end of the text.
bool find_data_line(std::string_view content, std::size_t& offset);

}  // namespace rankcast
