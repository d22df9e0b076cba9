#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "workload/formats/kineto/communicators.h"
#include "workload/formats/kineto/rank_graph.h"

namespace rankcast::kineto {

/// The profiles of two ranks need not begin or end at the same call. Returns the shift for which
/// a[i] and b[i + shift] ran together, if their times show one.
std::optional<std::ptrdiff_t> shift_by_time(const RankGraph& of_a,
                                            std::span<const CommNode* const> a,
                                            const RankGraph& of_b,
                                            std::span<const CommNode* const> b);

/// Leaves each member only the collectives that all members' profiles hold, so that they pair up by
/// position. Members that disagree in any other way are left for validation to report.
void keep_shared_collectives(const std::vector<RankGraph>& graphs,
                             std::vector<Communicator>& communicators, Warnings& warnings);

}  // namespace rankcast::kineto
