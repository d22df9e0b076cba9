#include "api/results/result_file.h"

#include <fmt/core.h>

#include <tuple>

#include "base/error.h"
#include "base/io/config.h"
#include "results/analysis/result_keys.h"

namespace rankcast {
namespace {

constexpr std::int64_t result_format = 1;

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
  for (const Config& rank : root.at("ranks").items()) {
    for (const std::string_view needed : {"rank", "finish_ns", "compute_ns", "exposed_comm_ns"}) {
      std::ignore = rank.at(needed);
    }
  }
  if (const Config* links = root.find("busiest_links")) {
    for (const Config& link : links->items()) {
      std::ignore = link.at("bandwidth_gb_s").number(1e-9, 1e30);  // `diff` divides by it.
    }
  }
  RunResult result;
  read_value(root, result);
  read_value(root, result.analysis);
  return result;
}

}  // namespace rankcast
