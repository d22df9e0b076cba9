#pragma once

#include <cstddef>
#include <cstdint>

#include "compat/nccl/protocol/protocol.h"

// NCCL's arithmetic on arrays of any of its types. Integers wrap, and narrow floating types are
// rounded to the nearest even value after each operation.

namespace rankcast::live {

/// sum[i] = sum[i] (+) term[i]. An average and a scaled sum add.
void combine(wire::Type type, wire::Reduction reduction, std::byte* sum, const std::byte* term,
             std::size_t elements);
/// `factor` holds the bits of one element.
void multiply(wire::Type type, std::byte* values, std::uint64_t factor, std::size_t elements);
/// For integer types.
void divide(wire::Type type, std::byte* values, std::uint32_t divisor, std::size_t elements);
/// The bits of 1 / n, for floating types.
std::uint64_t reciprocal(wire::Type type, std::uint32_t n);

constexpr bool is_integer(wire::Type type) { return type <= wire::Type::u64; }

}  // namespace rankcast::live
