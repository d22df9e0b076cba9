#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rankcast/error.h"
#include "rankcast/run.h"

namespace rankcast {

/// A figure in two results. A side is empty if its result does not hold the figure.
struct Change {
  std::optional<double> before;
  std::optional<double> after;

  /// An empty side counts as zero.
  [[nodiscard]] double amount() const { return after.value_or(0) - before.value_or(0); }
};

struct PathChange {
  std::string part;  ///< "compute", "collectives", ...
  Change time_ns;
};

/// The collectives of one type on communicators of one size, or on one communicator.
struct CollectiveChange {
  std::string collective;
  std::string communicator;  ///< Empty in a total over communicators.
  std::uint32_t members = 0;
  std::vector<std::string> algorithms_before;
  std::vector<std::string> algorithms_after;
  Change time_ns;  ///< For the mean communicator.
  Change critical_ns;
  std::string role;  ///< As CollectiveTotal::role.
};

struct RankChange {
  std::uint32_t rank = 0;
  Change finish_ns;
  Change compute_ns;
  Change exposed_comm_ns;
};

struct LinkChange {
  std::string link;
  Change busy_ns;  ///< Its bytes over its bandwidth.
  Change bytes;
  Change bandwidth_gb_s;
};

/// Each list but the first holds only what changed, the greatest change first.
struct DiffResult {
  std::string before;  ///< What each side is called.
  std::string after;
  Change finish_ns;
  std::vector<PathChange> critical_path;  ///< These changes add up to that of finish_ns.
  std::vector<CollectiveChange> collective_types;
  std::vector<CollectiveChange> collectives;
  std::vector<RankChange> ranks;  ///< Those that both results have.
  std::vector<LinkChange> links;  ///< From the busiest links of each result.
  std::vector<std::string> warnings;
};

DiffResult diff(const RunResult& before, const RunResult& after);
/// Compares two files that `run`, `astra` or `exec` wrote with --json.
DiffResult diff_files(const std::string& before, const std::string& after);

std::string to_json(const DiffResult& result);
std::string summary(const DiffResult& result);

}  // namespace rankcast
