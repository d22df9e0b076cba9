#include "base/table.h"

#include <algorithm>

namespace rankcast {
namespace {

std::size_t characters_in(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

Table& Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) {
    std::replace_if(cell.begin(), cell.end(), [](unsigned char c) { return c < ' '; }, ' ');
  }
  rows_.push_back(std::move(row));
  return *this;
}

std::string Table::text(std::string_view indent) const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], characters_in(row[i]));
    }
  }
  std::string out;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - characters_in(row[i]), ' ');
      const bool right = i < alignment_.size() && alignment_[i] == 'r';
      line += (right ? gap + row[i] : row[i] + gap) + "  ";
    }
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

}  // namespace rankcast
