#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "cluster/builder.h"
#include "plan/synthesis/sketch.h"

namespace rankcast::taccl {

/// One node, from TACCL's topology file.
struct Topology {
  std::string name;
  std::uint32_t gpus = 0;
  std::uint32_t nics = 0;
  Bytes profiled_size;  ///< The chunk size that the file's costs are for.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Cable> links;  ///< By sender and receiver.
  std::optional<Cable> remote;  ///< Through one NIC, from end to end.
};

/// The file records neither its wiring nor its units, so they are inferred; see docs/synthesis.md.
Topology read_topology(const std::string& path, Warnings& warnings);

struct SketchFile {
  synthesis::Sketch sketch;
  /// Sets of a node's GPUs in which each sends one transfer and receives one at a time.
  std::vector<std::vector<std::uint32_t>> switches;
};

/// The number of nodes alone, which is needed to size a cluster.
std::uint32_t read_sketch_nodes(const std::string& path);
SketchFile read_sketch(const std::string& path, std::uint32_t gpus_per_node);

/// Limits the sketch to the node's wiring.
void restrict_to_wiring(const Topology& topology, synthesis::Sketch& sketch);
/// The nodes, with just the links that the sketch allows. The NICs meet in one switch.
Cluster make_cluster(const Topology& topology, const SketchFile& file, const std::string& place);

}  // namespace rankcast::taccl
