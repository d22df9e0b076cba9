#include "results/analysis/event_log.h"

#include <charconv>

#include "base/error.h"
#include "base/io/json_writer.h"
#include "base/text.h"

namespace rankcast {
namespace {

bool names_json_lines(const std::string& path) {
  const std::string name = lower_case(path);
  if (name == "-" || name.ends_with(".gz") || name.ends_with(".zst")) {
    refuse("--log", quote(path) + " does not name a plain file", "end the name in .csv or .jsonl");
  }
  return name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json");
}

void append_csv_text(std::string& out, std::string_view text) {
  const bool quoted =
      text.front() == ' ' || text.find_first_of(",\"\r\n") != std::string_view::npos;
  out += quoted ? "\"" : "";
  out += csv_guarded_starts.find(text.front()) != std::string_view::npos ? "'" : "";
  for (const char letter : text) {
    out.append(letter == '"' ? 2 : 1, letter);
  }
  out += quoted ? "\"" : "";
}

}  // namespace

EventLog::EventLog(const std::string& path) : json_(names_json_lines(path)), file_(path) {
  if (json_) {
    return;
  }
  for (const std::string_view name : log_column_names) {
    row_.append(name).push_back(',');
  }
  row_.back() = '\n';
  file_.write(row_);
}

void EventLog::begin_cell(LogColumn column) {
  const auto index = static_cast<std::size_t>(column);
  if (json_) {
    row_.append(index == 0 ? "{\"" : ",\"").append(log_column_names[index]).append("\":");
  } else {
    row_.append(index - column_, ',');
  }
  column_ = index;
}

template <typename Number>
void EventLog::number(LogColumn column, Number value) {
  begin_cell(column);
  std::array<char, 32> digits{};
  row_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void EventLog::text(LogColumn column, std::string_view value) {
  if (!value.empty()) {
    begin_cell(column);
    (json_ ? append_json_string : append_csv_text)(row_, value);
  }
}

void EventLog::time(LogColumn column, Time value) {
  begin_cell(column);
  JsonWriter(row_).nanoseconds(value);
}

void EventLog::begin_row(std::string_view event) {
  row_.clear();
  column_ = 0;
  number(LogColumn::format, log_format);
  text(LogColumn::event, event);
}

void EventLog::end_row() {
  if (json_) {
    row_ += '}';
  } else {
    row_.append(log_column_names.size() - 1 - column_, ',');
  }
  row_ += '\n';
  file_.write(row_);
}

void EventLog::add(const Slice& slice) {
  const auto number_if_set = [this](LogColumn column, const auto& value) {
    if (value) {
      number(column, *value);
    }
  };
  begin_row(name_of(slice.kind));
  number(LogColumn::rank, slice.rank.index());
  number_if_set(LogColumn::node, slice.node);
  text(LogColumn::name, slice.name);
  number_if_set(LogColumn::stream, slice.stream);
  time(LogColumn::reached_ns, slice.reached);
  time(LogColumn::start_ns, slice.start);
  time(LogColumn::end_ns, slice.end);
  if (slice.bytes) {
    number(LogColumn::bytes, slice.bytes->count());
  }
  if (slice.peer.valid()) {
    number(LogColumn::peer, slice.peer.index());
  }
  text(LogColumn::collective, slice.collective);
  text(LogColumn::communicator, slice.communicator);
  text(LogColumn::algorithm, slice.algorithm);
  if (slice.flow != 0) {
    number(LogColumn::flow, slice.flow);
  }
  number_if_set(LogColumn::lane, slice.lane);
  number_if_set(LogColumn::step, slice.step);
  end_row();
}

void EventLog::add(const LinkUse& use) {
  begin_row("link");
  text(LogColumn::name, use.name);
  time(LogColumn::start_ns, use.start);
  time(LogColumn::end_ns, use.end);
  number(LogColumn::link, use.link.index());
  number(LogColumn::rate_gb_s, static_cast<double>(use.rate.count()) / 1e9);
  number(LogColumn::utilisation, use.utilisation);
  end_row();
}

}  // namespace rankcast
