#pragma once

#include <cstdint>
#include <cstdlib>

namespace rankcast::test {

/// How many random cases a test runs. RANKCAST_SEEDS asks for more.
inline std::uint64_t seed_count() {
  const char* asked = std::getenv("RANKCAST_SEEDS");
  return asked == nullptr ? 400 : std::strtoull(asked, nullptr, 10);
}

}  // namespace rankcast::test
