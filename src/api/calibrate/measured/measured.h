#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective.h"
#include "base/error.h"
#include "base/units.h"

namespace rankcast {

struct Measurement {
  Bytes whole_buffer;
  Time time;
};

/// Times of one collective on one set of GPUs.
struct Sweep {
  std::string source;
  Collective collective = Collective::all_reduce;
  std::uint32_t ranks = 0;
  std::uint32_t hosts = 0;  ///< Zero if not known: the ranks then fill the hosts in turn.
  std::string algorithms;   ///< NCCL_ALGO, if the log shows it.
  std::string protocols;    ///< Likewise NCCL_PROTO.
  std::vector<Measurement> rows;
  std::string plan;  ///< From a table's column: a plan's file, an algorithm, or empty.
};

/// What the user says of nccl-tests output. The collective is used only if the output names none.
struct SweepHints {
  std::optional<Collective> collective;
  std::optional<std::uint32_t> ranks;
  std::optional<std::uint32_t> hosts;
};

/// Reads nccl-tests output, or a table with the columns collective, ranks, nodes, bytes and
/// time_us. Refuses a file without any measurement.
std::vector<Sweep> read_sweeps(const std::string& path, const SweepHints& hints,
                               Warnings& warnings);

/// The output of any version of nccl-tests or rccl-tests, of one run or several, as a launcher
/// prints it. The out-of-place times are taken.
std::vector<Sweep> parse_nccl_tests(std::string_view text, const std::string& path,
                                    const SweepHints& hints, Warnings& warnings);

/// Refuses figures that no run can have produced.
Measurement checked_measurement(double bytes, double microseconds, const std::string& place);

}  // namespace rankcast
