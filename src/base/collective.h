#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/units.h"

namespace rankcast {

enum class Collective : std::uint8_t {
  all_reduce,
  all_gather,
  reduce_scatter,
  alltoall,
  broadcast,
  reduce,
  gather,
  scatter,
  sendrecv,  ///< Each member sends its buffer to the next, as in nccl-tests.
  barrier,
  custom,  ///< Whatever its plan does; it has no known postcondition.
};

std::string_view name_of(Collective collective);
/// Accepts the usual spellings: all_reduce, AllReduce, ALL-REDUCE, all_to_all and so on.
std::optional<Collective> parse_collective(std::string_view name);

bool has_root(Collective collective);
/// The larger of input and output (nccl-tests' size column), from one member's input.
Bytes whole_buffer(Collective collective, Bytes input, std::uint32_t members);
/// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
double bus_factor(Collective collective, std::uint32_t members);

}  // namespace rankcast
