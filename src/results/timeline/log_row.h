#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "results/analysis/event_log.h"
#include "results/analysis/slice.h"

namespace rankcast {

/// One row of a Rankcast log, with its cells as text whatever the file's syntax.
class LogRow {
 public:
  /// Both must outlive it.
  LogRow(const std::string& path, std::string_view content) : path_(path), content_(content) {}

  /// Empties the cells for the row that begins at this byte.
  void begin(std::size_t offset);
  [[nodiscard]] static std::optional<LogColumn> column_named(std::string_view name);
  void set(LogColumn column, std::string_view value);
  void send_to(SliceSink& sink) const;

  [[noreturn]] void refuse_row(const std::string& problem) const;

 private:
  [[nodiscard]] std::string_view text(LogColumn column) const;
  [[noreturn]] void refuse_cell(LogColumn column, std::string_view wanted) const;
  template <typename Integer>
  [[nodiscard]] std::optional<Integer> integer(LogColumn column) const;
  [[nodiscard]] std::optional<double> amount(LogColumn column) const;
  [[nodiscard]] std::optional<Time> time(LogColumn column) const;
  template <typename Value>
  [[nodiscard]] Value required(LogColumn column, std::optional<Value> value) const;
  [[nodiscard]] Slice slice(SliceKind kind, Time start, Time end) const;

  const std::string& path_;
  std::string_view content_;
  std::size_t offset_ = 0;
  std::array<std::string, log_column_names.size()> cells_;
};

}  // namespace rankcast
