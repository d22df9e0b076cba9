#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective.h"

namespace rankcast::collectives {

/// A built-in algorithm for one flat set of members.
enum class Method : std::uint8_t {
  automatic,  ///< Chosen by size and topology.
  ring,       ///< One ring, in one direction, in member order.
  multi_ring,
  direct,
  halving_doubling,
  tree,  ///< The double binary tree.
  bruck,
  pairwise,
  in_switch,
  /// The rings of multi_ring through equal nodes, with all that shares a link in one message.
  merged_rings,
};

struct LevelAlgorithm {
  Method method = Method::automatic;
  /// For direct and pairwise: the most messages that a member has under way. 0 is the default.
  std::uint32_t window = 0;
};

/// How a hierarchical algorithm keeps several levels busy at once.
enum class Overlap : std::uint8_t {
  none,
  pipelined,  ///< Slices of the buffer follow each other through the levels.
  rotated,    ///< One slice for each level, all at once, each starting on a different level.
};

/// In the syntax of NCCL_ALGO and NCCL_PROTO. An empty text allows everything.
struct LibraryRestriction {
  std::string algorithms;
  std::string protocols;
};

struct Algorithm {
  /// One entry for a flat algorithm. For a hierarchical one, an entry for each dimension of the
  /// cluster, innermost first; the last entry also serves any further dimensions.
  std::vector<LevelAlgorithm> levels{LevelAlgorithm{}};
  bool hierarchical = false;
  /// A hierarchical all-reduce scatters on the way up and gathers on the way down. If false, it
  /// all-reduces the whole buffer on each level in turn, as ASTRA-sim's `baseline` does.
  bool scatter_between_levels = true;
  Overlap overlap = Overlap::none;
  /// If set, the vendor library chooses, among the algorithms and protocols that this allows.
  std::optional<LibraryRestriction> library;
};

/// Reads "auto", "ring", "direct:4", "hierarchical", "hierarchical:switch,ring", "nccl:tree/ll" and
/// so on.
Algorithm parse_algorithm(std::string_view text, const std::string& place);
/// The text that parse_algorithm reads back.
std::string name_of(const Algorithm& algorithm);
std::string_view name_of(Method method);
/// For help texts.
std::vector<std::string_view> algorithm_names();

bool implements(Method method, Collective collective);

}  // namespace rankcast::collectives
