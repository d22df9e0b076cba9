#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "plan/lower.h"

namespace rankcast::plan {

/// Two members and a channel.
struct Ends {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t channel = 0;
  PathKind kind = PathKind::unicast;

  friend bool operator==(const Ends&, const Ends&) = default;
};

struct EndsHash {
  std::size_t operator()(const Ends& ends) const {
    const std::uint64_t rest = std::uint64_t{ends.channel} << 2 | static_cast<int>(ends.kind);
    return mix_bits((std::uint64_t{ends.from} << 32 | ends.to) + rest * 0x9e37'79b9'7f4a'7c15);
  }
};

/// Gives a schedule its paths and counters, each when it is first needed.
class Wiring {
 public:
  /// `steps` is about how many steps will ask for a path.
  Wiring(const Plan& plan, const Costs& costs, std::int64_t steps, Schedule& schedule);

  std::uint32_t counter(std::int64_t initial = 0) {
    schedule_.counters.push_back(initial);
    return schedule_.counters.size() - 1;
  }
  std::uint32_t path(const Ends& ends);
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
  Schedule& schedule_;
  /// When most pairs talk, a table of all pairs on the first few channels beats hashing.
  std::uint32_t dense_channels_ = 0;
  std::vector<std::uint32_t> dense_paths_;
  tsl::robin_map<Ends, std::uint32_t, EndsHash> sparse_paths_;
  std::vector<std::uint32_t> arrivals_;
  std::vector<std::uint32_t> credits_;
  std::vector<std::uint32_t> first_semaphore_;  ///< By member.
};

/// Removes each acquire that can never wait and each signal that nobody takes, and then the loops
/// and lanes that this leaves empty.
void drop_idle_ops(Schedule& schedule);

}  // namespace rankcast::plan
