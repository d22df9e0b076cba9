#pragma once

#include <cstdint>
#include <string>

#include "api/search/layout_space.h"

namespace rankcast::layouts {

/// For a space in which nothing fits: how much memory it needs, and what would fit instead.
std::string explain_shortfall(const LayoutSpace& space, Bytes capacity, std::int64_t gpus_in_node);

}  // namespace rankcast::layouts
