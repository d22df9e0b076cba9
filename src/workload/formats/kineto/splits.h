#pragma once

#include <memory>
#include <vector>

#include "workload/formats/kineto/profile.h"
#include "workload/program.h"

namespace rankcast::kineto {

struct Exchange {
  std::shared_ptr<const PairSizes> sizes;  ///< Null if they are equal, or not known.
  bool is_estimated = false;               ///< The profiles allow other sizes for some pairs.
};

/// What the members of one all-to-all send to each other. PyTorch shows only 30 entries of a list
/// of splits; the others follow from the receivers' lists and from each member's totals.
Exchange exchange_of(const std::vector<const CommFacts*>& members);

}  // namespace rankcast::kineto
