#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workload/workload.h"

namespace rankcast::chakra {

// How what Chakra's schema lacks is kept in attributes.

/// In the header of each file that Rankcast writes.
inline constexpr std::string_view format_attribute = "rankcast_format";
inline constexpr std::int64_t extension_format = 1;

AttributeValue pack_gemm(const Gemm& gemm);
AttributeValue pack_kernels(const std::vector<Kernel>& kernels);
AttributeValue pack_pair_sizes(const PairSizes& sizes);

// These return nothing for a malformed value.
std::optional<Gemm> unpack_gemm(const AttributeValue& value);
std::optional<std::vector<Kernel>> unpack_kernels(const AttributeValue& value);
std::optional<PairSizes> unpack_pair_sizes(const AttributeValue& value);

/// The header of one rank's file. Rank 0's also describes the workload.
Attributes pack_header(const Workload& workload, std::size_t rank);
/// Applies a header to `trace` and `workload`, and returns its other attributes.
Attributes unpack_header(const Attributes& header, RankTrace& trace, Workload& workload);

}  // namespace rankcast::chakra
