#include "rankcast/version.h"

namespace rankcast {

std::string version() { return RANKCAST_VERSION; }

}  // namespace rankcast
