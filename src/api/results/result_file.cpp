#include "api/results/result_file.h"

#include <fmt/core.h>

#include <limits>

#include "base/error.h"
#include "base/io/config.h"
#include "results/report/analysis_output.h"

namespace rankcast {
namespace {

constexpr std::int64_t result_format = 1;

double figure_at(const Config& object, std::string_view key) {
  return object.at(key).number(0, 1e30);
}

std::uint32_t count_at(const Config& object, std::string_view key, std::int64_t least) {
  return static_cast<std::uint32_t>(
      object.at(key).integer(least, std::numeric_limits<std::uint32_t>::max()));
}

const std::vector<Config>& items_at(const Config& object, std::string_view key) {
  static const std::vector<Config> none;
  const Config* list = object.find(key);
  return list != nullptr ? list->items() : none;
}

std::vector<CollectiveTotal> read_collective_totals(const Config& root, std::string_view key) {
  std::vector<CollectiveTotal> totals;
  for (const Config& item : items_at(root, key)) {
    CollectiveTotal total{.collective = item.at("collective").text(),
                          .members = count_at(item, "members", 0),
                          .time_ns = figure_at(item, "time_ns")};
    if (const Config* communicator = item.find("communicator")) {
      total.communicator = communicator->text();
    } else {
      total.communicators = count_at(item, "communicators", 1);
    }
    for (const Config& algorithm : items_at(item, "algorithms")) {
      total.algorithms.push_back(algorithm.text());
    }
    if (item.at("critical_ns").shape != Config::Shape::null) {
      total.critical_ns = figure_at(item, "critical_ns");
    }
    totals.push_back(std::move(total));
  }
  return totals;
}

Analysis read_analysis(const Config& root) {
  Analysis analysis{.collective_types = read_collective_totals(root, "collective_types"),
                    .collectives = read_collective_totals(root, "collectives")};
  if (const Config* path = root.find("critical_path")) {
    for (const report::PathPartName& part : report::path_part_names) {
      analysis.critical_path.*part.time = figure_at(*path, part.key);
    }
  }
  for (const Config& item : items_at(root, "busiest_links")) {
    analysis.busiest_links.push_back(
        {.link = item.at("link").text(),
         .bandwidth_gb_s = item.at("bandwidth_gb_s").number(1e-9, 1e30),
         .bytes = figure_at(item, "bytes")});
  }
  if (root.find("used_links") != nullptr) {
    analysis.used_links = count_at(root, "used_links", 0);
  }
  return analysis;
}

}  // namespace

RunResult read_run_result(const std::string& path) {
  const Config root = read_json(path);
  const Config* format = root.shape == Config::Shape::map ? root.find("format") : nullptr;
  if (format != nullptr) {
    if (const auto version = format->integer(1, 1'000'000); version > result_format) {
      refuse(format->place,
             fmt::format("the result has format {}, and this version reads format {}", version,
                         result_format),
             "use a newer Rankcast");
    }
  }
  if (format == nullptr || root.find("finish_ns") == nullptr) {
    refuse(path, "this is not the result of a run, since it lacks \"format\" or \"finish_ns\"",
           "give a file that `rankcast run`, `astra` or `exec` wrote with --json");
  }
  RunResult result;
  result.finish_ns = figure_at(root, "finish_ns");
  for (const Config& item : root.at("ranks").items()) {
    result.ranks.push_back({.rank = count_at(item, "rank", 0),
                            .finish_ns = figure_at(item, "finish_ns"),
                            .compute_ns = figure_at(item, "compute_ns"),
                            .exposed_comm_ns = figure_at(item, "exposed_comm_ns")});
  }
  result.analysis = read_analysis(root);
  return result;
}

}  // namespace rankcast
