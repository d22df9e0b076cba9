#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

/// Text in aligned columns.
class Table {
 public:
  /// `alignment` has an 'l' or an 'r' for each column. Columns beyond it are aligned left.
  explicit Table(std::string_view alignment = "") : alignment_(alignment) {}

  /// A header is a row like any other. Control characters become spaces.
  Table& add(std::vector<std::string> row);
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Every line ends in a newline.
  [[nodiscard]] std::string text(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rankcast
