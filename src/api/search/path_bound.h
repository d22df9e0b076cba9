#pragma once

#include "api/search/column.h"

namespace rankcast::layouts {

/// A lower bound on the step: the longest path through the column's programs and messages.
Time path_bound(const Column& column, const generator::Setup& setup, const Workload& step);

}  // namespace rankcast::layouts
