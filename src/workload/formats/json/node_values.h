#pragma once

#include <memory>
#include <vector>

#include "workload/formats/json/node_entries.h"
#include "workload/program.h"

namespace rankcast::trace_json {

// Values of a node that mean the same on every rank.

/// From NodeType, and from comm_type where that names a send or a receive.
NodeKind read_node_kind(NodeEntries& entries);
/// Also "AllGatherV" and the other uneven forms, as their even kind.
Collective read_collective_name(const JsonValue& value);
/// Those of a collective.
void read_type_and_operator(NodeEntries& entries, Node& node);
Gemm read_gemm(NodeEntries& entries);
std::shared_ptr<const std::vector<Kernel>> read_kernels(const JsonValue& list);
/// A square matrix, as a list of rows.
std::shared_ptr<const PairSizes> read_matrix(const JsonValue& rows);
Bytes largest_row_sum(const PairSizes& matrix);
std::uint32_t read_dimension_mask(const JsonValue& flags);
/// A time, null for none, or a list that holds just that.
Time read_one_time(const JsonValue& value, Time unit);

}  // namespace rankcast::trace_json
