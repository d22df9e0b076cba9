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
std::optional<CommFacts> read_comm_kernel(std::string_view name, const JsonValue& args);

/// From the positional arguments of `record_param_comms`.
CommFacts read_comm_parameters(std::span<const JsonValue> values, bool starts_with_tensors);

}  // namespace rankcast::kineto
