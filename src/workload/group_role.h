#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rankcast {

/// The kind of parallelism that a group serves. Sends and receives serve the pipeline.
enum class GroupRole : std::uint8_t { tensor, context, expert, data, pipeline };

/// "TP", "CP", "EP", "DP" or "PP".
std::string_view name_of(GroupRole role);

/// Read from a group's name, such as "tp.3" or "expert-dp", so that every file keeps it. Empty if
/// the name is none that the generator gives.
std::optional<GroupRole> role_of_group(std::string_view name);

}  // namespace rankcast
