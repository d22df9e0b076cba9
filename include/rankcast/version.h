#pragma once

#include <string>

namespace rankcast {

/// Such as "0.2.0".
std::string version();

}  // namespace rankcast
