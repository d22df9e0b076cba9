#include "plan/builtin/library/library_filter.h"

#include <algorithm>
#include <span>

#include "base/choice.h"

namespace rankcast::collectives {
namespace {

// In the order of the enums. The names after those are accepted, and select nothing.
constexpr std::array<std::string_view, 8> library_algorithm_names{
    "tree", "ring", "nvls", "nvls-tree", "pat", "collnet-direct", "collnet-chain", "p2p"};
constexpr std::array<std::string_view, 3> library_protocol_names{"simple", "ll", "ll128"};

std::uint32_t excluded_by(std::string_view list, std::span<const std::string_view> names,
                          const std::string& place) {
  const bool excludes = list.starts_with('^');
  std::uint32_t named = 0;
  for (const auto name : split(list.substr(excludes ? 1 : 0), ',')) {
    named |= trim(name).empty() ? 0 : 1U << choose(trim(name), names, place);
  }
  return excludes ? named : ~named;
}

void apply_list(std::string_view text, std::span<const std::string_view> names,
                const std::string& place, std::span<std::uint32_t> exclusions) {
  bool first = true;
  for (const auto part : split(text, ';')) {
    const auto colon = part.find(':');
    if (trim(part).empty()) {
      continue;
    }
    if (colon != std::string_view::npos) {
      const auto collective = parse_collective(trim(part.substr(0, colon)));
      if (!collective) {
        refuse(place, "unknown collective " + quote(part.substr(0, colon)),
               "name allreduce, allgather, reducescatter, broadcast or reduce");
      }
      exclusions[static_cast<std::size_t>(*collective)] =
          excluded_by(trim(part.substr(colon + 1)), names, place);
    } else if (first) {
      std::ranges::fill(exclusions, excluded_by(trim(part), names, place));
    } else {
      refuse(place, quote(part) + " names no collective, and only the first part may do so",
             "write it as in ring;allreduce:tree");
    }
    first = false;
  }
}

}  // namespace

std::string_view name_of(LibraryAlgorithm algorithm) {
  return library_algorithm_names.at(static_cast<std::size_t>(algorithm));
}

std::string_view protocol_name(plan::Protocol protocol) {
  return library_protocol_names.at(static_cast<std::size_t>(protocol));
}

void LibraryFilter::restrict(const LibraryRestriction& restriction,
                             const std::string& algorithms_place,
                             const std::string& protocols_place) {
  apply_list(restriction.algorithms, library_algorithm_names, algorithms_place, algorithms_);
  apply_list(restriction.protocols, library_protocol_names, protocols_place, protocols_);
}

bool LibraryFilter::allows(Collective collective, LibraryAlgorithm algorithm) const {
  return (algorithms_.at(static_cast<std::size_t>(collective)) &
          1U << static_cast<unsigned>(algorithm)) == 0;
}

bool LibraryFilter::allows(Collective collective, plan::Protocol protocol) const {
  return (protocols_.at(static_cast<std::size_t>(collective)) &
          1U << static_cast<unsigned>(protocol)) == 0;
}

}  // namespace rankcast::collectives
