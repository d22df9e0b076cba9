#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/io/output_file.h"
#include "results/analysis/slice.h"

namespace rankcast {

inline constexpr int log_format = 1;

enum class LogColumn : std::uint8_t {
  format,
  event,
  rank,
  node,
  name,
  stream,
  reached_ns,
  start_ns,
  end_ns,
  bytes,
  peer,
  collective,
  communicator,
  algorithm,
  flow,
  lane,
  step,
  link,
  rate_gb_s,
  utilisation,
};

/// By LogColumn.
inline constexpr std::array<std::string_view, 20> log_column_names = {
    "format",   "event",  "rank",  "node", "name",       "stream",       "reached_ns",
    "start_ns", "end_ns", "bytes", "peer", "collective", "communicator", "algorithm",
    "flow",     "lane",   "step",  "link", "rate_gb_s",  "utilisation"};

/// In CSV, text that begins with one of these gets an apostrophe in front, so that a spreadsheet
/// does not run it as a formula.
inline constexpr std::string_view csv_guarded_starts = "=+-@'\t\r";

/// Streams one row for each slice and link use.
class EventLog final : public SliceSink {
 public:
  /// JSON Lines if the name ends in .jsonl, .ndjson or .json, and otherwise CSV.
  explicit EventLog(const std::string& path);

  void add(const Slice& slice) override;
  void add(const LinkUse& use) override;
  void commit() { file_.commit(); }

 private:
  void begin_row(std::string_view event);
  void begin_cell(LogColumn column);
  void text(LogColumn column, std::string_view value);
  void time(LogColumn column, Time value);
  template <typename Number>
  void number(LogColumn column, Number value);
  void end_row();

  bool json_;
  OutputFile file_;
  std::string row_;
  std::size_t column_ = 0;  ///< Of the last cell.
};

}  // namespace rankcast
