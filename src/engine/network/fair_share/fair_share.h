#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/backoff.h"
#include "base/ids.h"
#include "base/units.h"

namespace rankcast {

/// Max-min fair rates on integers, kept up to date as flows come and go (docs/model.md).
///
/// Each link has a level: the rate at which progressive filling saturates it, or none. A flow's
/// rate is the least of its ceiling and the levels on its route. A level depends only on lower
/// levels, so solving a whole component and propagating changes, lowest first, reach the same
/// answer. A link that can carry all its flows at their ceilings has no level, and costs no work.
class FairShare {
 public:
  /// Stands for any number of transfers with the same links and limit, and so the same rate.
  using Flow = std::uint32_t;

  /// A link's capacity is asked for when its first flow comes.
  FairShare(std::size_t links, std::function<Rate(LinkId)> capacity_of, bool propagate);

  /// Adds a flow with no transfers. Flows are numbered from 0, and are never removed. `links` is
  /// not empty. A transfer counts `weights` times on each, or once if there are none.
  Flow add(std::span<const LinkId> links, std::span<const std::uint32_t> weights = {});
  /// The limit of each transfer may change only while the flow has none.
  void set_transfers(Flow flow, std::int64_t transfers, Rate limit = Rate::max());

  [[nodiscard]] bool has_transfers(Flow flow) const { return flows_[flow].transfers > 0; }

  /// Asks for the capacity of a link again. It must have no flow.
  void renew_capacity(LinkId link);

  /// Returns the flows with transfers whose rate has changed.
  std::span<const Flow> solve();
  /// Of each of its transfers.
  [[nodiscard]] Rate rate(Flow flow) const { return Rate(flows_[flow].rate); }

  /// Sets the unsolved edits aside until resume(), so that unrelated links can be solved alone.
  void suspend();
  void resume();

  [[nodiscard]] std::uint64_t component_solves() const { return component_solves_; }
  [[nodiscard]] std::uint64_t propagated_solves() const { return propagated_solves_; }

 private:
  static constexpr std::int64_t no_level = Rate::max().count();
  static constexpr std::uint32_t unused_link = 0xffff'ffff;

  struct Use {
    Flow flow;
    std::uint32_t hop;  ///< In hops_.
  };
  struct Hop {
    std::uint32_t link;
    std::uint32_t use;
    std::uint32_t weight;
  };
  struct LinkState {
    Int128 demand = 0;  ///< Of all its transfers at their ceilings.
    Int128 load = 0;    ///< Likewise, at their present rates.
    std::int64_t capacity = 0;
    std::int64_t transfers = 0;  ///< Weighted.
    std::int64_t level = no_level;
    std::int64_t due_level = no_level;  ///< What the other links' present levels imply.
    std::vector<Use> uses;
    std::uint64_t edited_mark = 0;
    std::uint64_t visit_mark = 0;
    std::int64_t unused = 0;  ///< While a component is being filled.
    std::int64_t unfrozen = 0;

    [[nodiscard]] bool is_crowded() const { return demand > capacity; }
    /// If not, its share stays above the present rates even after rounding down.
    [[nodiscard]] bool may_need_level() const {
      return level != no_level || (is_crowded() && load + transfers > capacity);
    }
  };
  struct FlowState {
    std::uint32_t first_hop = 0;
    std::uint32_t end_hop = 0;
    std::int64_t transfers = 0;
    std::int64_t ceiling = 0;  ///< Its limit, or the capacity of its narrowest link.
    std::int64_t rate = 0;     ///< What the present levels give it.
    std::int64_t reported_rate = 0;
    std::uint64_t visit_mark = 0;
  };
  struct Edits {
    std::vector<std::uint32_t> links;
    std::vector<Flow> flows;  ///< Whose rates may have changed.
  };
  /// A flow on one link, as its ceiling and its other links hold it.
  struct HeldFlow {
    std::int64_t rate;
    std::int64_t held_above;  ///< It takes less than any share above this.
    std::int64_t transfers;
  };
  using Candidate = std::pair<std::int64_t, std::uint32_t>;  ///< A level, and its link or flow.

  std::uint32_t state_of(LinkId link);
  std::span<Hop> hops_of(const FlowState& flow) {
    return {hops_.data() + flow.first_hop, hops_.data() + flow.end_hop};
  }
  void update_rate(FlowState& flow);
  void attach(Flow flow, Rate limit);
  void detach(const FlowState& flow);
  void mark_edited(std::uint32_t link);
  void push_candidate(std::int64_t level, std::uint32_t link);
  static Candidate pop_lowest(std::vector<Candidate>& heap);

  bool try_propagation();
  bool propagate(std::int64_t budget);
  bool apply_due_level(std::uint32_t link, std::int64_t lowest, std::int64_t budget);
  void reconsider(std::uint32_t link);
  std::int64_t level_due_on(std::uint32_t link);

  void solve_components();
  void collect_components();
  void list_by_ceiling(Flow flow);
  void freeze_flows_up_to(std::int64_t level);
  void freeze_links_at(std::int64_t level);
  void freeze(Flow flow, std::int64_t rate);

  std::function<Rate(LinkId)> capacity_of_;
  std::vector<std::uint32_t> state_of_link_;  ///< By LinkId: its place in links_.
  std::vector<LinkState> links_;
  std::vector<FlowState> flows_;
  std::vector<Hop> hops_;
  Edits edits_;
  Edits suspended_;
  std::uint64_t edit_mark_ = 1;
  std::uint64_t visit_mark_ = 0;

  bool propagate_;
  std::int64_t work_ = 0;
  std::int64_t component_work_ = 0;
  Backoff propagations_{5};
  std::uint64_t component_solves_ = 0;
  std::uint64_t propagated_solves_ = 0;

  std::vector<Candidate> candidates_;
  /// A heap of the component's ceilings, which are few, each with a place in same_ceiling_.
  std::vector<Candidate> ceilings_;
  std::vector<std::vector<Flow>> same_ceiling_;
  std::array<Candidate, 61> recent_ceilings_{};  ///< By the ceiling's remainder.
  std::vector<std::uint32_t> link_list_;
  std::vector<HeldFlow> held_;
  std::vector<Flow> changed_;
};

}  // namespace rankcast
