#include "results/analysis/slice.h"

#include <array>

#include "base/text.h"

namespace rankcast {
namespace {

constexpr std::array<std::string_view, slice_kind_count> slice_kind_names = {
    "compute", "cpu",           "collective", "send",     "receive",
    "memory",  "plan-transfer", "plan-work",  "plan-wait"};

}  // namespace

std::string_view name_of(SliceKind kind) {
  return slice_kind_names[static_cast<std::size_t>(kind)];
}

std::optional<SliceKind> parse_slice_kind(std::string_view name) {
  const std::string normalized = normalized_name(name);
  for (std::size_t kind = 0; kind < slice_kind_count; ++kind) {
    if (normalized == normalized_name(slice_kind_names[kind])) {
      return static_cast<SliceKind>(kind);
    }
  }
  return std::nullopt;
}

}  // namespace rankcast
