#include "workload/generator/setup/checks.h"

#include <fmt/core.h>

#include <cmath>

#include "base/error.h"

namespace rankcast::generator {

std::int64_t in_range(std::int64_t value, const std::string& flag, std::int64_t most,
                      std::int64_t least) {
  if (value < least || value > most) {
    refuse(flag, fmt::format("{} is out of range", value),
           fmt::format("give a whole number from {} to {}", least, most));
  }
  return value;
}

void require_multiple(std::int64_t whole, std::string_view whole_name, std::int64_t part,
                      const std::string& part_name) {
  if (whole % part != 0) {
    refuse(part_name, fmt::format("{} does not divide {}, which is {}", part, whole_name, whole),
           "change one of them");
  }
}

Bytes checked_bytes(double bytes) {
  if (bytes > 0x1p56) {
    refuse("gen transformer", fmt::format("one rank would handle {:.3g} bytes at once", bytes),
           "check the model's sizes, --seq and --micro-batch");
  }
  return Bytes(static_cast<std::int64_t>(std::ceil(bytes)));
}

}  // namespace rankcast::generator
