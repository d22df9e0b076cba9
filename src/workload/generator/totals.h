#pragma once

#include "workload/generator/setup.h"
#include "workload/workload.h"

namespace rankcast::generator {

TrainingStep describe_step(const Setup& setup);

}  // namespace rankcast::generator
