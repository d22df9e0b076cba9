#pragma once

#include "workload/generator/setup.h"
#include "workload/workload.h"

namespace rankcast::generator {

TrainingStep describe_step(const Setup& setup);
Bytes memory_of(const TrainingStep& step);

}  // namespace rankcast::generator
