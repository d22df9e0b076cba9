#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "workload/formats/kineto/profile.h"
#include "workload/formats/kineto/profiler_json.h"

namespace rankcast::kineto {

/// Empty if the operator has nothing to do with communication. Leaves time and thread unset.
std::optional<CommOperator> read_comm_operator(std::string_view name, const JsonValue& args);

/// Empty for a compute kernel.
std::optional<CommFacts> read_comm_kernel(std::string_view name, const KernelTraits& traits,
                                          const JsonValue& args);

/// Adds what the shapes of the operator that launched it tell: a product's sides, or the size of a
/// collective that no process group describes.
void complete_from_shapes(GpuOperation& kernel, const KernelTraits& traits,
                          const JsonValue& launcher);

/// From the name of an operator that contains communication.
Parallelism parallelism_of_operator(std::string_view name);

/// From the positional arguments of `record_param_comms`.
CommFacts read_comm_parameters(std::span<const JsonValue> values, bool starts_with_tensors);

}  // namespace rankcast::kineto
