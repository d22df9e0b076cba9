#include "api/common/inputs.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "base/unit_text.h"
#include "workload/workload.h"

namespace rankcast {
namespace {

Time time_unit_named(std::string_view name) {
  constexpr std::array<std::string_view, 5> symbols{"ps", "ns", "us", "ms", "s"};
  constexpr std::array<std::string_view, 5> words{"picoseconds", "nanoseconds", "microseconds",
                                                  "milliseconds", "seconds"};
  const std::string normalized = name == "µs" || name == "μs" ? "us" : normalized_name(name);
  Time unit = picoseconds(1);
  for (std::size_t i = 0; i < symbols.size(); ++i, unit = unit * 1000) {
    if (normalized == symbols[i] || normalized == words[i] || normalized + "s" == words[i]) {
      return unit;
    }
  }
  refuse("--time-unit", "unknown unit " + quote(name), "use ps, ns, us, ms or s");
}

}  // namespace

ReadOptions read_options_of(const WorkloadOptions& options) {
  ReadOptions read{.groups_file = options.groups,
                   .ranks = options.ranks,
                   .keep_attributes = options.keep_attributes,
                   .kernels_file = options.kernels,
                   .data_parallel = options.data_parallel,
                   .element_bytes = options.element_bytes,
                   .as_written = options.as_written};
  if (options.element_bytes && !(*options.element_bytes >= 0.125 && *options.element_bytes <= 16)) {
    refuse("--element-bytes", fmt::format("{} is out of range", *options.element_bytes),
           "give from 0.125 to 16, such as 4 for 32-bit numbers");
  }
  if (options.ranks && (*options.ranks == 0 || *options.ranks > max_ranks)) {
    refuse("--ranks", std::to_string(*options.ranks) + " is out of range",
           "give from 1 to " + counted(max_ranks, "rank"));
  }
  if (const std::string_view unit = trim(options.time_unit); !unit.empty()) {
    const bool has_number = unit[0] >= '0' && unit[0] <= '9';
    read.time_unit = has_number ? parse_time(unit, "--time-unit") : time_unit_named(unit);
    if (read.time_unit == Time()) {
      refuse("--time-unit", quote(unit) + " is less than a picosecond", "use ps, ns, us, ms or s");
    }
  }
  return read;
}

Collective collective_named(const std::string& name) {
  if (const auto collective = parse_collective(name)) {
    return *collective;
  }
  std::vector<std::string_view> known(static_cast<std::size_t>(Collective::custom));
  for (std::size_t i = 0; i < known.size(); ++i) {
    known[i] = name_of(static_cast<Collective>(i));
  }
  refuse("", "unknown collective " + quote(name), suggest_name(name, known));
}

void check_root(std::uint32_t root, std::uint32_t ranks) {
  if (root >= ranks) {
    refuse("--root",
           "there is no rank " + std::to_string(root) + " among " + counted(ranks, "rank"),
           "ranks are numbered from 0");
  }
}

void add_all(Warnings& warnings, const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    warnings.add(message);
  }
}

}  // namespace rankcast
