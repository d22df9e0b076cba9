#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workload/formats/chakra/et_file.h"
#include "workload/workload.h"

namespace rankcast::chakra {

// What Chakra's PyTorch converter leaves in the printed arguments of a node.

/// The items of each innermost [...] in a printed list.
std::vector<std::vector<std::string_view>> innermost_lists(std::string_view text);

bool is_pytorch_header(const Attributes& header);
bool defines_process_groups(const EtNode& node);
bool launches_alltoall(const EtNode& node);

/// From the arguments of a node that defines_process_groups. No members means all ranks.
std::vector<Group> parse_process_groups(std::string_view arguments, const std::string& place);

/// The bytes that one rank sends to each member, by the id of the all-to-all's launch.
using AlltoallSplits = std::unordered_map<std::uint64_t, std::vector<Bytes>>;

/// From the arguments of a node that launches_alltoall. Empty if the split is even.
std::vector<Bytes> parse_alltoall_split(std::string_view arguments);

/// Sets the pair sizes of each all-to-all whose launches state a split on every member.
void apply_alltoall_splits(Workload& workload, const std::vector<AlltoallSplits>& splits_by_rank);

}  // namespace rankcast::chakra
