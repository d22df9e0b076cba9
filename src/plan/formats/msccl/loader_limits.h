#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plan/formats/msccl/document.h"

namespace rankcast::msccl {

enum class Target : std::uint8_t { msccl, rccl };
inline constexpr std::string_view target_names[] = {"msccl", "rccl"};

/// The largest cnt that either loader takes.
inline constexpr std::int32_t most_chunks_in_step = 71;

/// Why that runtime's loader would refuse the file or overflow a field: one line for each rule that
/// is broken, naming the first place.
std::vector<std::string> loader_objections(const Document& document, Target target);

}  // namespace rankcast::msccl
