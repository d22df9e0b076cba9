#pragma once

#include <array>
#include <string_view>

namespace rankcast::trace_json {

/// By NodeKind.
inline constexpr std::array<std::string_view, 7> node_type_names{
    "Compute", "Communication", "Send", "Receive", "MemoryLoad", "MemoryStore", "Marker"};

/// By Kernel::Kind.
inline constexpr std::array<std::string_view, 5> kernel_kind_names{
    "gemm", "memory", "attention", "attention_backward", "host_copy"};

/// By ReduceOperator.
inline constexpr std::array<std::string_view, 5> reduce_operator_names{"sum", "prod", "max", "min",
                                                                       "avg"};

}  // namespace rankcast::trace_json
