#pragma once

#include <ostream>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

template <typename Unit>
void PrintTo(Quantity<Unit> quantity, std::ostream* out) {
  *out << quantity.count();
}

template <typename Tag>
void PrintTo(Id<Tag> id, std::ostream* out) {
  *out << id.index();
}

}  // namespace rankcast
