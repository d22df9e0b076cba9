#pragma once

#include <cstdint>
#include <string>

#include "workload/formats/chakra/et_file.h"
#include "workload/formats/chakra/keyed_values.h"
#include "workload/workload.h"

namespace rankcast::chakra {

/// What the meaning of a record depends on.
struct ImportContext {
  std::string path;
  Rank rank;
  bool from_pytorch = false;
  bool keep_attributes = false;
  Time run_time_unit = nanoseconds(1);  ///< Of schema 0.0.1's simulated_run_time.
};

/// Something assumed about a node, of which the user is warned.
enum class Assumption : std::uint8_t { none, no_peer, launch_only, run_time_unit, no_type };

/// What a record says besides its Node.
struct ImportedNode {
  std::string group;  ///< Of a collective; empty for all ranks.
  Rank peer;
  Assumption assumption = Assumption::none;
  bool names_own_rank = false;  ///< The same record would mean something else on another rank.
};

/// Gives a record its meaning, in a blank `node`. Refuses one that cannot be simulated.
ImportedNode import_node(const EtNode& record, const KeyedValues& values,
                         const ImportContext& context, Node& node);

}  // namespace rankcast::chakra
