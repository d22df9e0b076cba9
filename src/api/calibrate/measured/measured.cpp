#include "api/calibrate/measured/measured.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::array<std::string_view, 5> sweep_columns{"collective", "ranks", "nodes", "bytes",
                                                        "time_us"};

bool holds_data(std::string_view line) {
  return !trim(line).empty() && !trim(line).starts_with('#');
}

std::vector<std::string_view> cells_of(std::string_view line) {
  const auto separator = line.find_first_of(",;\t");
  auto cells = split(line, separator == std::string_view::npos ? ',' : line[separator]);
  for (auto& cell : cells) {
    cell = trim(cell);
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
      cell = trim(cell.substr(1, cell.size() - 2));
    }
  }
  return cells;
}

std::optional<std::size_t> column_of(const std::vector<std::string_view>& header,
                                     std::string_view name) {
  const auto found = std::ranges::find(header, normalized_name(name), normalized_name);
  return found == header.end() ? std::nullopt : std::optional<std::size_t>(found - header.begin());
}

/// A spreadsheet may put a title above it.
bool is_sweep_header(std::string_view line) {
  const auto cells = cells_of(line);
  return holds_data(line) &&
         (column_of(cells, "time_us") || (cells.size() > 2 && column_of(cells, "collective")));
}

class SweepRow {
 public:
  SweepRow(const std::vector<std::string_view>& header, std::string_view line, std::string place)
      : header_(header), cells_(cells_of(line)), place_(std::move(place)) {
    if (cells_.size() != header.size()) {
      refuse(place_,
             fmt::format("this row has {}, and the header has {}",
                         counted(std::ssize(cells_), "cell"), header.size()),
             "give each row one cell for each column");
    }
  }

  [[nodiscard]] std::string_view text(std::string_view name) const {
    return cells_[column_of(header_, name).value_or(0)];
  }

  [[nodiscard]] std::int64_t count(std::string_view name, std::int64_t least,
                                   std::int64_t most) const {
    const auto value = to_integer(text(name));
    if (!value || *value < least || *value > most) {
      refuse(place_, fmt::format("{} is {}", name, quote(text(name))),
             fmt::format("give a whole number from {} to {}", least, most));
    }
    return *value;
  }

  [[nodiscard]] double number(std::string_view name) const {
    const auto value = to_number(text(name));
    if (!value) {
      refuse(place_, fmt::format("{} is {}", name, quote(text(name))), "give a number");
    }
    return *value;
  }

 private:
  const std::vector<std::string_view>& header_;
  std::vector<std::string_view> cells_;
  std::string place_;
};

}  // namespace

Measurement checked_measurement(double bytes, double microseconds, const std::string& place) {
  if (bytes < 1 || bytes > 0x1p44 || microseconds < 1e-3 || microseconds > 1e10) {
    refuse(place,
           fmt::format("{} bytes in {} us is not a possible measurement", bytes, microseconds),
           "correct the row or remove it");
  }
  return {Bytes(static_cast<std::int64_t>(bytes)), round_to_time(microseconds * 1e6)};
}

std::vector<Sweep> parse_sweep_table(std::string_view text, const std::string& path,
                                     Warnings& warnings) {
  constexpr std::int64_t most_ranks = 1 << 21;
  std::vector<Sweep> sweeps;
  std::vector<std::string_view> header;
  std::size_t number = 0;
  for (const auto line : split(text, '\n')) {
    const auto place = fmt::format("{}:{}", path, ++number);
    if (!holds_data(line) || (header.empty() && !is_sweep_header(line))) {
      continue;
    }
    if (header.empty()) {
      header = cells_of(line);
      for (const auto name : sweep_columns) {
        if (std::ranges::count(header, normalized_name(name), normalized_name) != 1) {
          refuse(place, fmt::format("the table needs one column {}", quote(name)),
                 "name the columns collective, ranks, nodes, bytes and time_us");
        }
      }
      continue;
    }
    const SweepRow row(header, line, place);
    const auto collective = parse_collective(row.text("collective"));
    if (!collective || collective == Collective::custom) {
      warnings.add(fmt::format("{}: rows of {} are left out, since it is not a collective", path,
                               quote(row.text("collective"))));
      continue;
    }
    const auto ranks = static_cast<std::uint32_t>(row.count("ranks", 2, most_ranks));
    const auto hosts = static_cast<std::uint32_t>(row.count("nodes", 1, ranks));
    auto sweep = std::ranges::find_if(sweeps, [&](const Sweep& known) {
      return known.collective == collective && known.ranks == ranks && known.hosts == hosts;
    });
    if (sweep == sweeps.end()) {
      sweep = sweeps.insert(sweep, {path, *collective, ranks, hosts});
    }
    if (row.number("bytes") != 0) {
      sweep->rows.push_back(checked_measurement(row.number("bytes"), row.number("time_us"), place));
    }
  }
  return sweeps;
}

std::vector<Sweep> read_sweeps(const std::string& path, const SweepHints& hints,
                               Warnings& warnings) {
  const std::string text = read_text_file(path);
  const bool is_table = std::ranges::any_of(split(text, '\n'), is_sweep_header);
  auto sweeps = is_table ? parse_sweep_table(text, path, warnings)
                         : parse_nccl_tests(text, path, hints, warnings);
  std::erase_if(sweeps, [](const Sweep& sweep) { return sweep.rows.empty(); });
  if (sweeps.empty()) {
    refuse(path, "the file holds no measurement",
           "give what nccl-tests printed, or a table with the columns collective, ranks, nodes, "
           "bytes and time_us");
  }
  return sweeps;
}

}  // namespace rankcast
