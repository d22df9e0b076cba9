#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/io/config.h"

namespace rankcast::generator {

std::vector<std::string_view> stack_names();

/// A named stack or a file like one: a map from flags, without their dashes, to values.
Config read_stack(const std::string& name_or_path);

}  // namespace rankcast::generator
