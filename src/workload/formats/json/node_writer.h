#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/io/json_writer.h"
#include "workload/formats/json/group_layout.h"
#include "workload/workload.h"

namespace rankcast::trace_json {

/// The position of each distinct list in the file's kernel_lists.
using KernelListNumbers = std::map<const std::vector<Kernel>*, std::size_t>;

void write_kernels(JsonWriter& json, const std::vector<Kernel>& kernels);

/// The distinct groups that some ranks have in one slot.
std::vector<GroupId> groups_in_slot(const Workload& workload, std::span<const Rank> ranks,
                                    std::uint32_t slot);

/// One value if `value_of` gives the same for all of the ranks, and otherwise a list.
template <typename ValueOf, typename Write>
void write_by_rank(JsonWriter& json, std::span<const Rank> ranks, const ValueOf& value_of,
                   const Write& write) {
  if (std::ranges::all_of(ranks, [&](Rank rank) { return value_of(rank) == value_of(ranks[0]); })) {
    write(value_of(ranks[0]));
    return;
  }
  json.begin_array();
  for (const Rank rank : ranks) {
    write(value_of(rank));
  }
  json.end_array();
}

/// Writes the nodes of a program for all the ranks that share it.
class NodeWriter {
 public:
  /// `folder` is the output's.
  NodeWriter(const Workload& workload, std::span<const Rank> ranks, const GroupLayout& layout,
             const KernelListNumbers& kernel_lists, std::string folder);

  void write(std::uint32_t index, JsonWriter& json);

 private:
  [[nodiscard]] const RankTrace& trace_of(Rank rank) const { return workload_.ranks[rank.index()]; }
  void write_time(std::uint32_t index, JsonWriter& json) const;
  void write_compute(std::uint32_t index, JsonWriter& json) const;
  void write_collective(const Node& node, JsonWriter& json);
  void write_peer(const Node& node, JsonWriter& json);

  const Workload& workload_;
  std::span<const Rank> ranks_;
  const Program& program_;
  const GroupLayout& layout_;
  const KernelListNumbers& kernel_lists_;
  std::string folder_;
  /// All the ranks if any has values of its own, and otherwise just the first.
  std::span<const Rank> varying_ranks_;
  std::map<std::uint32_t, std::string> groups_of_slot_;
  std::map<std::uint32_t, std::pair<std::string_view, std::string>>
      peer_of_slot_;  ///< Key and value.
};

}  // namespace rankcast::trace_json
