#include "compat/astra/flaw_watcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/unit_text.h"
#include "compat/astra/statistics.h"
#include "plan/outline.h"

namespace rankcast::astra {
namespace {

bool takes_slot(NodeKind kind) {
  return kind != NodeKind::compute && kind != NodeKind::receive && kind != NodeKind::marker;
}

std::uint32_t dimensions_crossed(std::span<const std::uint32_t> sizes, Rank from, Rank to) {
  std::uint32_t crossed = 0;
  std::uint32_t stride = 1;
  for (const std::uint32_t size : sizes) {
    crossed += from.index() / stride % size != to.index() / stride % size ? 1 : 0;
    stride *= size;
  }
  return crossed;
}

}  // namespace

FlawWatcher::FlawWatcher(const Cluster& cluster, const Workload& workload, NetworkModel network,
                         Flaws& flaws)
    : cluster_(cluster),
      workload_(workload),
      network_(network),
      congestion_aware_(network != NetworkModel::ideal),
      flaws_(flaws),
      router_(cluster),
      slots_(workload.ranks.size()),
      link_busy_until_(congestion_aware_ ? 0 : cluster.links.size()) {}

bool FlawWatcher::watches_links() const {
  return !congestion_aware_ && !flaws_.has(Flaw::no_link_sharing);
}

bool FlawWatcher::watches_routes() const {
  return congestion_aware_
             ? network_ == NetworkModel::store_forward && !flaws_.has(Flaw::store_and_forward)
             : cluster_.lowest_dimension_only && cluster_.dimensions.size() > 1 &&
                   !flaws_.has(Flaw::lowest_dimension_only);
}

void FlawWatcher::on_nodes(std::span<const NodeEvent> events) {
  if (flaws_.has(Flaw::one_communication_slot)) {
    return;
  }
  for (const NodeEvent& event : events) {
    Slot& slot = slots_[event.rank.index()];
    if (event.phase == NodePhase::finished && takes_slot(event.kind)) {
      slot.released = event.time;
      slot.holder = event.index;
    } else if (event.phase == NodePhase::finished) {
      slot.other_finish = event.time;
    } else if (event.time == slot.released && takes_slot(event.kind) && is_issue(event)) {
      check_slot(event, slot);
    }
  }
}

/// A node that starts as the slot is released, and that nothing has just made ready, waited for it.
void FlawWatcher::check_slot(const NodeEvent& event, const Slot& slot) {
  const Program& program = *workload_.ranks[event.rank.index()].program;
  const Node& holder = program.nodes[slot.holder];
  const bool same_communicator = event.kind == NodeKind::collective &&
                                 holder.kind == NodeKind::collective &&
                                 holder.slot == event.node->slot;
  if (slot.other_finish < event.time && !same_communicator &&
      std::ranges::count(program.dependencies_of(event.index), slot.holder) == 0) {
    flaws_.add(Flaw::one_communication_slot,
               fmt::format("on rank {}, node {} waited for the unrelated node {}",
                           event.rank.index(), event.node->id, holder.id));
  }
}

void FlawWatcher::on_collective_start(const CollectiveStart& event) {
  if (event.schedule == nullptr) {
    return;
  }
  if (watches_links()) {
    running_.emplace(event.serial, Traffic{std::ranges::min(event.reached), event.loads});
  }
  if (watches_routes() && routes_checked_.insert(event.loads.data()).second) {
    // The first member's paths are like all the others'.
    const plan::Outline* outline = event.schedule->outline.get();
    const plan::Schedule first =
        outline != nullptr && !outline->symmetry().digits.empty()
            ? outline->of_classes(plan::quotient_of_shifts(outline->symmetry().digits))
            : plan::Schedule();
    for (const plan::Path& path : (outline != nullptr ? first : *event.schedule).paths) {
      if (path.kind == plan::PathKind::unicast && watches_routes()) {
        check_route(event.members[path.from], event.members[path.to]);
      }
    }
  }
}

void FlawWatcher::on_collective_end(const CollectiveEnd& event) {
  if (const auto traffic = running_.extract(event.serial)) {
    for (const LinkLoad& load : traffic.mapped().loads) {
      check_load(load, traffic.mapped().start, event.time);
    }
  }
}

void FlawWatcher::on_message(const MessageEvent& event) {
  if (watches_routes()) {
    check_route(event.from, event.to);
  }
  if (watches_links()) {
    for (const LinkId link : event.links) {
      check_load({link, event.bytes}, event.sent, event.arrived);
    }
  }
}

void FlawWatcher::check_route(Rank from, Rank to) {
  if (!congestion_aware_) {
    if (dimensions_crossed(cluster_.dimensions, from, to) > 1) {
      flaws_.add(Flaw::lowest_dimension_only,
                 fmt::format("rank {} sends to rank {}", from.index(), to.index()));
    }
    return;
  }
  router_.unicast(cluster_.gpu_of(from), cluster_.gpu_of(to), 0, route_);
  if (route_.links.size() > 1) {
    flaws_.add(Flaw::store_and_forward, fmt::format("rank {} sends to rank {} over {} links",
                                                    from.index(), to.index(), route_.links.size()));
  }
}

void FlawWatcher::check_load(const LinkLoad& load, Time start, Time end) {
  const Link& link = cluster_.links[load.link.index()];
  Time& busy_until = link_busy_until_[load.link.index()];
  const double seconds =
      static_cast<double>(load.bytes.count()) / static_cast<double>(link.bandwidth.count());
  busy_until = std::max(busy_until, start) + round_to_time(seconds * 1e12);
  // The margin covers the rounding of each message to nanoseconds.
  if (busy_until > end + (end - start) / 100 + nanoseconds(1) && watches_links()) {
    flaws_.add(Flaw::no_link_sharing,
               fmt::format(
                   "the link from {} to {} would need until {} for what it has carried by {}",
                   cluster_.devices[link.from.index()].name, cluster_.devices[link.to.index()].name,
                   format_time(busy_until), format_time(end)));
  }
}

}  // namespace rankcast::astra
