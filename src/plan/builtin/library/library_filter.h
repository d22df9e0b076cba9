#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "plan/builtin/algorithm.h"
#include "plan/plan.h"

namespace rankcast::collectives {

enum class LibraryAlgorithm : std::uint8_t { tree, ring, nvls, nvls_tree, pat };

std::string_view name_of(LibraryAlgorithm algorithm);
std::string_view protocol_name(plan::Protocol protocol);

/// The algorithms and protocols that the library may use for each collective.
class LibraryFilter {
 public:
  /// Applies NCCL_ALGO and NCCL_PROTO: comma lists, with `^` to exclude, and `collective:list`
  /// parts joined by `;`. A part replaces what was allowed before for its collectives.
  void restrict(const LibraryRestriction& restriction, const std::string& algorithms_place,
                const std::string& protocols_place);

  [[nodiscard]] bool allows(Collective collective, LibraryAlgorithm algorithm) const;
  [[nodiscard]] bool allows(Collective collective, plan::Protocol protocol) const;

 private:
  /// By collective, a bit for each excluded value.
  using Exclusions = std::array<std::uint32_t, static_cast<std::size_t>(Collective::custom) + 1>;

  Exclusions algorithms_{};
  Exclusions protocols_{};
};

}  // namespace rankcast::collectives
