#pragma once

#include <cstdint>
#include <string_view>

#include "base/io/config.h"
#include "cluster/builder.h"
#include "cluster/fabric.h"
#include "cluster/sites.h"

namespace rankcast {

// Values that YAML files and the options of shapes have in common.

/// Leaves `value` alone if the map lacks the key. The count runs from 1 to `most`.
void read_count(const Config& map, std::string_view key, std::uint32_t most, std::uint32_t& value);

/// Reads PREFIXbandwidth, PREFIXefficiency and PREFIXlatency, each of which may be absent.
Cable read_cable(const Config& map, Cable otherwise, const std::string& prefix = "");

/// Reads `leaf`, `pod`, `oversubscription`, `rails`, `reduces` and the cable.
void read_fat_tree(const Config& map, FatTree& tree);
/// Reads the section `sites` of a description. Its count is 1 without one.
Sites read_sites(const Config& description);
/// Reads `router`, `group`, `global_links`, `reduces` and both cables.
void read_dragonfly(const Config& map, Dragonfly& dragonfly);

}  // namespace rankcast
