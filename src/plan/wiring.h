#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "plan/connection_key.h"
#include "plan/lower.h"

namespace rankcast::plan {

/// Gives a schedule its paths and counters, each when it is first needed.
class Wiring {
 public:
  /// `steps` is about how many steps will ask for a path. With a `quotient`, symmetric connections
  /// and semaphores are one.
  Wiring(const Plan& plan, const Costs& costs, const Quotient* quotient, std::int64_t steps,
         Schedule& schedule);

  std::uint32_t counter(std::int64_t initial = 0) {
    schedule_.counters.push_back(initial);
    return schedule_.counters.size() - 1;
  }
  std::uint32_t path(ConnectionKey ends);
  /// A path with the same ends as `path`, and this limit and further latency.
  std::uint32_t paced(std::uint32_t path, Rate rate_limit, Time extra_latency);
  [[nodiscard]] const Path& ends_of(std::uint32_t path) const { return schedule_.paths[path]; }
  /// Counts the messages that have arrived on the connection over `path`.
  std::uint32_t arrivals(std::uint32_t path) { return by_path(arrivals_, path, 0); }
  /// Counts its free slots.
  std::uint32_t credits(std::uint32_t path) {
    return by_path(credits_, path, plan_.messaging.depth);
  }
  std::uint32_t semaphore(std::int64_t member, std::int64_t number);

 private:
  std::uint32_t by_path(std::vector<std::uint32_t>& table, std::uint32_t path,
                        std::int64_t initial);

  const Plan& plan_;
  const Costs& costs_;
  const Quotient* quotient_;
  Schedule& schedule_;
  /// When most pairs talk, a table of all pairs on the first few channels beats hashing.
  std::uint32_t dense_channels_ = 0;
  std::vector<std::uint32_t> dense_paths_;
  tsl::robin_map<ConnectionKey, std::uint32_t, EndsHash> sparse_paths_;
  std::vector<bool> is_paced_;  ///< By path. Its further paces are in `variants_`.
  std::map<std::tuple<std::uint32_t, Rate, Time>, std::uint32_t> variants_;
  std::vector<std::uint32_t> arrivals_;
  std::vector<std::uint32_t> credits_;
  std::vector<std::uint32_t> first_semaphore_;  ///< By member.
};

/// Removes each acquire that can never wait and each signal that nobody takes, and then the loops
/// and lanes that this leaves empty.
void drop_idle_ops(Schedule& schedule);

}  // namespace rankcast::plan
