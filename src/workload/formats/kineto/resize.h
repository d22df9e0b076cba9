#pragma once

#include <cstdint>

#include "workload/formats/kineto/data_parallel.h"
#include "workload/formats/kineto/link.h"
#include "workload/workload.h"

namespace rankcast::kineto {

/// The job on `ranks` ranks, with more or fewer data-parallel replicas. New replicas copy the
/// recorded ones in turn. Refuses a number that would cut a group of fixed size.
Workload resize_job(const LinkedJob& job, const DataParallelism& parallelism, std::uint32_t ranks);

}  // namespace rankcast::kineto
