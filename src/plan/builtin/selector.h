#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"
#include "plan/builtin/algorithm.h"
#include "plan/builtin/plan_uses.h"
#include "plan/plan.h"
#include "plan/planner.h"

namespace rankcast::collectives {

using SharedPlan = std::shared_ptr<const plan::Plan>;

/// What the user asked for. Earlier fields win over later ones. Custom plans must be proved
/// correct by the caller.
struct SelectorOptions {
  /// Reads the file that a node names in Node::plan_file. Called once for each file.
  std::function<SharedPlan(const std::string& file)> load_plan;
  std::map<std::uint64_t, SharedPlan> plan_of_node;  ///< By node id.
  /// The first one whose collective, member count, root and size window fit is used.
  std::vector<SharedPlan> plans;
  bool ignore_size_windows = false;
  std::optional<Algorithm> algorithm;  ///< For every collective.
  std::map<Collective, Algorithm> algorithm_of;
  /// A symmetric plan for this many members or more stays an outline. That changes no time.
  std::uint32_t least_for_outline = 128;
  /// The values of NCCL_ALGO and NCCL_PROTO, for clusters that run the vendor library's choice.
  std::string library_algorithms;
  std::string library_protocols;
  bool library_nvls = true;  ///< NCCL_NVLS_ENABLE.
};

/// One collective, apart from its members.
struct Request {
  Collective collective = Collective::all_reduce;
  Bytes whole_buffer;  ///< The larger of input and output.
  std::uint32_t root = 0;
  std::optional<std::uint32_t> dimensions;  ///< As Node::dimensions.
  /// Set only when real data moves: the plan must then support this placement of the buffers.
  std::optional<bool> in_place;
  std::optional<NumberType> element_type;
  ReduceOperator reduce_operator = ReduceOperator::sum;
};

/// What a node asks of a group of this many members, on whichever dimensions.
Request request_of(const Node& node, std::uint32_t members);

/// A custom plan that never ran.
struct UnusedPlan {
  std::string name;
  std::string source;
  std::string reason;
};

/// Chooses a plan for each collective, and binds it to the size and to the cluster's costs.
class Selector final : public Planner {
 public:
  /// The cluster and the warnings must outlive the selector. Group ids must all come from one
  /// engine, since what is known of a group is remembered under its id.
  Selector(const Cluster& cluster, SelectorOptions options, Warnings& warnings);
  ~Selector() override;

  std::shared_ptr<const plan::Schedule> schedule(const CollectiveCall& call) override;

  /// The library runs a send according to its communicator, which a trace does not name. Ranks that
  /// sends join, directly or not, are taken to share one. Without this, each pair has its own.
  void find_communicators_of_sends(const Workload& workload);
  /// For a caller that knows it: the communicator of these ranks' sends from now on.
  void set_communicator_of_sends(std::span<const Rank> members);
  [[nodiscard]] plan::Path send_path(Rank from, Rank to, Bytes bytes) const override;

  /// The plan that `schedule` runs for this request. It is not counted as a use.
  SharedPlan plan_for(std::span<const Rank> members, const Request& request);

  /// Sorted by collective, members and size.
  [[nodiscard]] std::vector<PlanUse> uses() const;
  [[nodiscard]] std::vector<UnusedPlan> unused_plans() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast::collectives
