#include "api/calibrate/measured/measured.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/io/csv_table.h"
#include "base/io/input_file.h"
#include "base/text.h"

namespace rankcast {
namespace {

std::size_t sweep_column(const CsvTable& table, std::string_view name) {
  const auto column = table.column(name);
  if (!column) {
    refuse(table.place(), fmt::format("the table needs one column {}", quote(name)),
           "name the columns collective, ranks, nodes, bytes and time_us");
  }
  return *column;
}

std::uint32_t count_in(CsvTable& table, std::string_view name, std::int64_t least,
                       std::int64_t most) {
  const std::size_t column = sweep_column(table, name);
  const auto value = to_integer(table.number(column, true));
  if (!value || *value < least || *value > most) {
    refuse(table.place(), fmt::format("{} is {}", name, quote(table.cell(column))),
           fmt::format("give a whole number from {} to {}", least, most));
  }
  return static_cast<std::uint32_t>(*value);
}

double number_in(CsvTable& table, std::string_view name) {
  const std::size_t column = sweep_column(table, name);
  const auto value = to_number(table.number(column, name == "bytes"));
  if (!value) {
    refuse(table.place(), fmt::format("{} is {}", name, quote(table.cell(column))),
           "give a number");
  }
  return *value;
}

std::vector<Sweep> read_sweep_table(CsvTable& table, const std::string& path, Warnings& warnings) {
  constexpr std::int64_t most_ranks = 1 << 21;
  for (const std::string_view name : {"collective", "ranks", "nodes", "bytes", "time_us"}) {
    sweep_column(table, name);
  }
  const auto plan_column = table.column("plan");
  std::vector<Sweep> sweeps;
  while (table.next_row()) {
    const std::string_view name = trim(table.cell(sweep_column(table, "collective")));
    const auto collective = parse_collective(name);
    if (!collective || collective == Collective::custom) {
      warnings.add(fmt::format("{}: rows of {} are left out, since it is not a collective", path,
                               quote(name)));
      continue;
    }
    const std::uint32_t ranks = count_in(table, "ranks", 2, most_ranks);
    const std::uint32_t hosts = count_in(table, "nodes", 1, ranks);
    const std::string plan(plan_column ? trim(table.cell(*plan_column)) : "");
    auto sweep = std::ranges::find_if(sweeps, [&](const Sweep& known) {
      return known.collective == collective && known.ranks == ranks && known.hosts == hosts &&
             known.plan == plan;
    });
    if (sweep == sweeps.end()) {
      sweep = sweeps.insert(sweep, {path, *collective, ranks, hosts});
      sweep->plan = plan;
    }
    if (const double bytes = number_in(table, "bytes"); bytes != 0) {
      sweep->rows.push_back(checked_measurement(bytes, number_in(table, "time_us"), table.place()));
    }
  }
  return sweeps;
}

}  // namespace

Measurement checked_measurement(double bytes, double microseconds, const std::string& place) {
  if (bytes < 1 || bytes > 0x1p44 || microseconds < 1e-3 || microseconds > 1e10) {
    refuse(place,
           fmt::format("{} bytes in {} us is not a possible measurement", bytes, microseconds),
           "correct the row or remove it");
  }
  return {Bytes(static_cast<std::int64_t>(bytes)), round_to_time(microseconds * 1e6)};
}

std::vector<Sweep> read_sweeps(const std::string& path, const SweepHints& hints,
                               Warnings& warnings) {
  const std::string text = read_text_file(path);
  auto table = CsvTable::with_column("time_us", text, path);
  table = table ? table : CsvTable::with_column("collective", text, path);
  auto sweeps = table ? read_sweep_table(*table, path, warnings)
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
