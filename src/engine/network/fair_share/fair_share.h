#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

/// Max-min fair rates on integers, kept up to date as flows come and go (docs/model.md).
///
/// Each link has a level: the rate at which progressive filling saturates it, or none. A flow's
/// rate is the lowest level on its route. A level depends only on lower levels, so solving a whole
/// component and propagating changes, lowest first, reach the same answer.
class FairShare {
 public:
  using Flow = std::uint32_t;

  FairShare(std::span<const Rate> capacities, bool propagate);

  /// The caller picks the numbers, and should keep them dense. `links` is not empty.
  void add(Flow flow, std::span<const LinkId> links);
  void remove(Flow flow);

  /// Returns the flows that are new or whose rate has changed.
  std::span<const Flow> solve();
  [[nodiscard]] Rate rate(Flow flow) const { return Rate(flows_[flow].rate); }

  /// Sets the unsolved edits aside until resume(), so that unrelated links can be solved alone.
  void suspend();
  void resume();

  [[nodiscard]] std::uint64_t component_solves() const { return component_solves_; }
  [[nodiscard]] std::uint64_t propagated_solves() const { return propagated_solves_; }

 private:
  static constexpr std::int64_t no_level = Rate::max().count();

  struct Use {
    Flow flow;
    std::uint32_t hop;
  };
  struct Hop {
    std::uint32_t link;
    std::uint32_t use;
  };
  struct LinkState {
    std::int64_t capacity = 0;
    std::int64_t level = no_level;
    std::int64_t due_level = no_level;  ///< What the other links' present levels imply.
    std::vector<Use> uses;
    std::uint64_t edited_mark = 0;
    std::uint64_t visit_mark = 0;
    std::int64_t unused = 0;  ///< While a component is being filled.
    std::int64_t unfrozen = 0;
  };
  struct FlowState {
    std::vector<Hop> hops;
    std::int64_t rate = 0;
    std::uint64_t visit_mark = 0;
  };
  struct Edits {
    std::vector<std::uint32_t> links;
    std::vector<Flow> flows;  ///< Whose rates may have changed.
  };
  using Candidate = std::pair<std::int64_t, std::uint32_t>;  ///< Level and link.

  void mark_edited(std::uint32_t link);
  void push_candidate(std::int64_t level, std::uint32_t link);
  Candidate pop_candidate();

  bool try_propagation();
  bool propagate(std::int64_t budget);
  void reconsider(std::uint32_t link);

  void solve_components();
  void collect_components();
  void freeze(std::uint32_t link, std::uint64_t frozen_mark);

  std::vector<LinkState> links_;
  std::vector<FlowState> flows_;
  Edits edits_;
  Edits suspended_;
  std::uint64_t edit_mark_ = 1;
  std::uint64_t visit_mark_ = 0;

  bool propagate_;
  std::int64_t work_ = 0;
  std::int64_t component_work_ = 0;
  std::uint32_t failed_propagations_ = 0;
  std::uint32_t solves_before_retry_ = 0;
  std::uint64_t component_solves_ = 0;
  std::uint64_t propagated_solves_ = 0;

  std::vector<Candidate> candidates_;
  std::vector<std::uint32_t> link_list_;
  std::vector<std::int64_t> limits_;
  std::vector<Flow> changed_;
};

}  // namespace rankcast
