#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/ids.h"
#include "plan/schedule.h"
#include "workload/program.h"
#include "workload/workload.h"

namespace rankcast {

/// One collective that is about to start.
struct CollectiveCall {
  GroupId group_id;
  const Group& group;
  /// The node of the first member, or without rendezvous of the lowest member that starts first.
  const Node& node;
  /// Every member's node, in member order. Empty without rendezvous.
  std::span<const Node* const> member_nodes;
  /// The collectives that this question stands for. A folded run asks first with 0, and then with
  /// their number, so with rendezvous the answer may not depend on earlier questions.
  std::uint64_t count = 1;
};

/// Decides how collectives run. An engine asks once for each collective, and for one group in the
/// order in which they start. The order between groups is not defined.
class Planner {
 public:
  virtual ~Planner() = default;

  /// Equal calls should return the same object, on congruent groups too: the engine remembers
  /// routes and finish times by its address, and keeps it alive.
  virtual std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) = 0;

  /// What a trace's send pays beyond its links: only extra_latency and rate_limit count.
  [[nodiscard]] virtual plan::Path send_path(Rank /*from*/, Rank /*to*/, Bytes /*bytes*/) const {
    return {};
  }
};

}  // namespace rankcast
