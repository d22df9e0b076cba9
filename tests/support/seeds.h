#pragma once

#include <cstdint>
#include <cstdlib>

namespace rankcast::test {

inline constexpr std::uint64_t usual_seeds = 400;

/// How many random cases a test runs, of its `usual` number. RANKCAST_SEEDS scales all such counts
/// by its ratio to usual_seeds.
inline std::uint64_t seed_count(std::uint64_t usual = usual_seeds) {
  const char* asked = std::getenv("RANKCAST_SEEDS");
  return asked == nullptr ? usual : usual * std::strtoull(asked, nullptr, 10) / usual_seeds;
}

/// A shortened run, as under the sanitizers, cannot be expected to reach every path.
inline bool has_few_seeds() { return seed_count() < usual_seeds; }

}  // namespace rankcast::test
