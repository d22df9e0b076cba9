#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/io/json_writer.h"
#include "rankcast/analysis.h"

namespace rankcast::report {

struct PathPartName {
  std::string_view key;  ///< In JSON.
  std::string_view words;
  double CriticalPath::* time;
};

inline constexpr std::array<PathPartName, 6> path_part_names = {{
    {"compute_ns", "compute", &CriticalPath::compute_ns},
    {"cpu_ns", "CPU", &CriticalPath::cpu_ns},
    {"collective_ns", "collectives", &CriticalPath::collective_ns},
    {"p2p_ns", "point to point", &CriticalPath::p2p_ns},
    {"memory_ns", "remote memory", &CriticalPath::memory_ns},
    {"idle_ns", "idle", &CriticalPath::idle_ns},
}};

/// Adds the analysis to an open JSON object, with at most `most_collectives` rows by communicator.
void write_analysis(JsonWriter& json, const Analysis& analysis, std::size_t most_collectives);

/// Paragraphs for a run's summary, each after an empty line.
std::string analysis_summary(const Analysis& analysis, double finish_ns);

std::string format_nanoseconds(double nanoseconds);
/// "12.5%".
std::string format_share(double part, double whole);

}  // namespace rankcast::report
