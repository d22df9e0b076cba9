#include <fmt/core.h>

#include <cmath>
#include <map>
#include <tuple>

#include "api/common/json_document.h"
#include "base/table.h"
#include "base/text.h"
#include "rankcast/calibrate.h"

namespace rankcast {
namespace {

struct ErrorSums {
  int rows = 0;
  double before = 0;
  double after = 0;
};

std::string as_percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

Table calibration_errors(const CalibrateResult& result) {
  constexpr std::int64_t large = std::int64_t{64} << 20;
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::string, bool>, ErrorSums> groups;
  for (const auto& row : result.rows) {
    ErrorSums& sums = groups[{row.nodes, row.ranks, row.collective, row.bytes >= large}];
    ++sums.rows;
    sums.before += std::abs(row.before_us / row.measured_us - 1);
    sums.after += std::abs(row.after_us / row.measured_us - 1);
  }
  Table table("lrrlrrr");
  table.add({"collective", "ranks", "nodes", "sizes", "rows",
             result.fitted ? "error before" : "error", result.fitted ? "after" : ""});
  for (const auto& [key, sums] : groups) {
    const auto& [nodes, ranks, collective, is_large] = key;
    table.add({collective, std::to_string(ranks), std::to_string(nodes),
               is_large ? "from 64 MiB" : "below 64 MiB", std::to_string(sums.rows),
               as_percent(sums.before / sums.rows),
               result.fitted ? as_percent(sums.after / sums.rows) : ""});
  }
  return table;
}

}  // namespace

std::string summary(const CalibrateResult& result) {
  std::string text =
      fmt::format("{} against {}\n\n{}\nMean absolute error: {}", result.cluster,
                  counted(std::ssize(result.rows), "measurement"),
                  calibration_errors(result).text("  "), as_percent(result.error_before));
  if (!result.fitted) {
    return text + "\n";
  }
  text += fmt::format(" before, {} after, on the rows that were fitted.\n",
                      as_percent(result.error_after));
  Table changes("lrr");
  changes.add({"parameter", "before", "after"});
  for (const auto& [name, before, after] : result.parameters) {
    changes.add({name, before, after});
  }
  text += result.parameters.empty() ? "" : "\n" + changes.text("  ");
  return text + (result.output.empty()
                     ? "\nGive -o FILE.yaml to keep the result.\n"
                     : fmt::format("\nUse it with --cluster {}\n", result.output));
}

RANKCAST_JSON_KEYS(FittedParameter, name, before, after)
RANKCAST_JSON_KEYS(CalibrateRow, file, collective, ranks, nodes, bytes, measured_us, before_us,
                   after_us, algorithm, plan)
RANKCAST_JSON_KEYS(CalibrateResult, cluster, fitted, error_before, error_after, parameters, rows)

std::string to_json(const CalibrateResult& result) { return json_of("calibrate", result); }

}  // namespace rankcast
