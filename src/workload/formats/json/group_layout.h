#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "workload/workload.h"

namespace rankcast::trace_json {

/// How a workload's groups are written. Neighbours named "tp.0", "tp.1" and so on that differ by a
/// shift become one communicator with offsets.
class GroupLayout {
 public:
  explicit GroupLayout(const Workload& workload);

  /// One JSON object for each communicator.
  [[nodiscard]] std::vector<std::string> communicators() const;
  [[nodiscard]] bool overlap(std::span<const GroupId> distinct) const;
  /// The CommGroups that let each rank find its own among groups that do not overlap. Empty for
  /// all ranks.
  [[nodiscard]] std::string reference_to(std::span<const GroupId> distinct) const;

 private:
  struct Family {
    std::string name;
    std::vector<GroupId> groups;
    bool is_disjoint = false;
  };

  void name_groups();
  void find_families();

  const Workload& workload_;
  std::vector<std::string> names_;  ///< Unique. Empty for a group that is not written.
  std::vector<Family> families_;
  std::vector<std::size_t> family_of_;
};

}  // namespace rankcast::trace_json
