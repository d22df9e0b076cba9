#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "workload/generator/setup/setup.h"
#include "workload/program.h"

namespace rankcast::generator {

/// Where one rank's tokens go, and how many its experts get, in one micro-batch of one layer.
struct TokenRoutes {
  std::vector<double> expert_tokens;  ///< For each of its experts.
  double routed_tokens = 0;           ///< Their sum.

  /// Copies of tokens that each member of a group sends to each other, itself included.
  struct Hop {
    std::vector<double> to_member;
    std::size_t own_place = 0;
  };
  /// Between the ranks at the same place of each NVLink domain. It has one member if the
  /// dispatcher knows no domains.
  Hop between_domains;
  Hop within_domain;
};

/// `position` is the rank's place in its expert-parallel group, and `tokens` those that it routes.
TokenRoutes route_tokens(const Setup& setup, double tokens, std::int64_t position);

/// The sizes of an uneven hop, or of its return. Null if they are all equal.
std::shared_ptr<const PairSizes> pair_sizes_of(const TokenRoutes::Hop& hop, double token_bytes,
                                               bool returning);

}  // namespace rankcast::generator
