#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "workload/generator/setup/setup.h"
#include "workload/workload.h"

namespace rankcast::generator {

enum class Axis : std::uint8_t {
  tensor,
  context,
  data,         ///< The ranks that shard one copy of the dense parameters, or all their replicas.
  data_copies,  ///< Those that hold the same shard.
  expert,       ///< Within an NVLink domain, if the dispatcher knows of them.
  expert_domains,
  expert_tensor,
  expert_data,
  expert_data_copies,
  embedding,  ///< The first and last stages, which each hold a copy of a tied embedding.
  mirror,     ///< The two stages of DualPipe that hold the same chunks.
};

/// By Axis. A group's role follows from its name: see workload/group_role.h.
inline constexpr std::array<std::string_view, 11> axis_names{
    "tp",         "cp",        "dp",        "dp-copies",        "ep",
    "ep-domains", "expert-tp", "expert-dp", "expert-dp-copies", "embedding",
    "dp-mirror"};

/// A rank's group along one axis. With one member there is no group, and no collective.
struct AxisGroup {
  std::uint32_t slot = 0;
  std::int64_t size = 1;
};

class AxisGroups {
 public:
  /// Adds the groups to a workload that has its ranks.
  AxisGroups(const Setup& setup, Workload& workload);

  const AxisGroup& operator[](Axis axis) const { return groups_[static_cast<std::size_t>(axis)]; }

 private:
  std::array<AxisGroup, axis_names.size()> groups_;
};

}  // namespace rankcast::generator
