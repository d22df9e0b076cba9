#include "results/timeline/log_row.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {

void LogRow::begin(std::size_t offset) {
  offset_ = offset;
  for (std::string& cell : cells_) {
    cell.clear();
  }
}

std::optional<LogColumn> LogRow::column_named(std::string_view name) {
  const std::string lower = lower_case(trim(name));
  for (std::size_t column = 0; column < log_column_names.size(); ++column) {
    if (lower == log_column_names[column]) {
      return static_cast<LogColumn>(column);
    }
  }
  return std::nullopt;
}

void LogRow::set(LogColumn column, std::string_view value) {
  cells_[static_cast<std::size_t>(column)] = value;
}

std::string_view LogRow::text(LogColumn column) const {
  return cells_[static_cast<std::size_t>(column)];
}

void LogRow::refuse_row(const std::string& problem) const {
  refuse(place_in_text(path_, content_, offset_), problem,
         "correct or remove this row, or write the log again with --log");
}

void LogRow::refuse_cell(LogColumn column, std::string_view wanted) const {
  refuse_row(fmt::format("{} is {}, and must be {}",
                         log_column_names[static_cast<std::size_t>(column)], quote(text(column)),
                         wanted));
}

template <typename Integer>
std::optional<Integer> LogRow::integer(LogColumn column) const {
  const std::string_view cell = trim(text(column));
  if (cell.empty()) {
    return std::nullopt;
  }
  Integer value{};
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error == std::errc() && end == cell.data() + cell.size()) {
    return value;
  }
  // A data frame writes a column with gaps as 3.0.
  const auto written_as_real = to_integer(cell);
  if (!written_as_real || !std::in_range<Integer>(*written_as_real)) {
    refuse_cell(column, "a whole number in range");
  }
  return static_cast<Integer>(*written_as_real);
}

std::optional<double> LogRow::amount(LogColumn column) const {
  const std::string_view cell = trim(text(column));
  const auto value = to_number(cell);
  if (!cell.empty() && !(value && *value >= 0 && *value <= to_nanoseconds(time_limit))) {
    refuse_cell(column, "a number from 0 to 2e15");
  }
  return value;
}

std::optional<Time> LogRow::time(LogColumn column) const {
  const auto value = amount(column);
  return value ? std::optional(round_to_time(*value * 1e3)) : std::nullopt;
}

template <typename Value>
Value LogRow::required(LogColumn column, std::optional<Value> value) const {
  if (!value) {
    refuse_row(
        fmt::format("the row has no {}", log_column_names[static_cast<std::size_t>(column)]));
  }
  return *value;
}

Slice LogRow::slice(SliceKind kind, Time start, Time end) const {
  using enum LogColumn;
  const auto size = integer<std::int64_t>(bytes);
  Slice slice{.kind = kind,
              .rank = Rank(required(rank, integer<std::uint32_t>(rank))),
              .reached = time(reached_ns).value_or(start),
              .start = start,
              .end = end,
              .name = text(name).empty() ? name_of(kind) : text(name),
              .node = integer<std::uint64_t>(node),
              .stream = integer<std::int64_t>(stream),
              .bytes = size ? std::optional(Bytes(*size)) : std::nullopt,
              .peer = Rank(integer<std::uint32_t>(peer).value_or(Rank().index())),
              .collective = text(collective),
              .communicator = text(communicator),
              .algorithm = text(algorithm),
              .flow = integer<std::uint64_t>(flow).value_or(0),
              .lane = integer<std::uint32_t>(lane),
              .step = integer<std::uint32_t>(step)};
  if (slice.rank.index() > 1'000'000'000) {
    refuse_cell(rank, "at most 1000000000");
  }
  if (slice.reached > start) {
    refuse_cell(reached_ns, "no later than start_ns");
  }
  return slice;
}

void LogRow::send_to(SliceSink& sink) const {
  using enum LogColumn;
  if (const auto version = integer<std::uint32_t>(format); version > unsigned{log_format}) {
    refuse(place_in_text(path_, content_, offset_),
           fmt::format("the log has format {}, and this version reads format {}", *version,
                       log_format),
           "use a newer Rankcast");
  }
  const Time start = required(start_ns, time(start_ns));
  const Time end = required(end_ns, time(end_ns));
  if (end < start) {
    refuse_cell(end_ns, "no earlier than start_ns");
  }
  if (const auto kind = parse_slice_kind(trim(text(event)))) {
    sink.add(slice(*kind, start, end));
  } else if (normalized_name(text(event)) == "link") {
    sink.add(LinkUse{.link = LinkId(required(link, integer<std::uint32_t>(link))),
                     .name = text(name),
                     .start = start,
                     .end = end,
                     .utilisation = required(utilisation, amount(utilisation))});
  } else {
    refuse_cell(event,
                "compute, cpu, collective, send, receive, memory, plan-transfer, "
                "plan-work, plan-wait or link");
  }
}

}  // namespace rankcast
