#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "plan/block_model.h"
#include "plan/plan.h"

// What the cost of a plan depends on, beyond its single steps.

namespace rankcast::plan {

/// Visits a lane's steps, and of a loop whose peers and sizes are fixed only the first pass.
void visit_steps(const Lane& lane, std::uint32_t member,
                 const std::function<void(const Step&, const Scope&)>& visit);

BlockSetup block_setup_of(const Plan& plan);

/// Whether lanes meet only through messages and dependencies, and these lead in no circle. Tiles
/// then follow each other through the lanes, at the pace of the slowest.
bool is_feed_forward(const Plan& plan);

/// The blocks of one member that ask its proxy at the same time: those that send to one peer, and
/// those that open with a message to another node.
class ProxyUsers {
 public:
  ProxyUsers() = default;
  ProxyUsers(const Plan& plan, std::uint32_t member, std::span<const std::uint32_t> node_of);

  /// For a message from this lane to a member on another node.
  [[nodiscard]] std::int64_t of(std::uint32_t lane, std::uint32_t peer) const;

 private:
  std::int64_t instances_ = 1;
  std::vector<std::uint32_t> peers_;  ///< Sorted; once for each lane that sends to it.
  std::vector<bool> opens_;           ///< By lane.
  std::int64_t opening_lanes_ = 0;
};

}  // namespace rankcast::plan
