#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/config.h"

namespace rankcast {

/// "torus:4x4,latency=1us", "dgx-h100:nodes=4" or "topology.txt:seed=2", taken apart.
struct ClusterSpec {
  std::string head;  ///< A preset, a shape or a path.
  bool is_file = false;
  std::string sizes;  ///< "4x4"; empty if there are none.
  Config options;     ///< A map, whose place is the whole text.
};

/// A relative path is looked for in `folder`, which is empty or ends in '/'.
ClusterSpec parse_cluster_spec(std::string_view text, const std::string& folder,
                               const std::string& place);

/// "4x4" gives {4, 4}.
std::vector<std::uint32_t> parse_sizes(std::string_view text, const std::string& place);

/// Whether something that can be read, such as a file or a pipe, has this path.
bool is_readable_path(const std::string& path);

}  // namespace rankcast
