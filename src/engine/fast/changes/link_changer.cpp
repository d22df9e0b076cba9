#include "engine/fast/changes/link_changer.h"

#include <algorithm>
#include <utility>

namespace rankcast::engine {

LinkChanger::LinkChanger(Context& context, CollectiveRunner& runner, Bindings& bindings)
    : context_(context), runner_(runner), bindings_(bindings) {
  if (context_.changes.cluster.next_change() == Time()) {
    change_links();
  }
  await_next_change();
}

void LinkChanger::await_next_change() {
  if (const Time next = context_.changes.cluster.next_change(); next != Time::max()) {
    context_.clock.schedule(next, EventKind::link_change, 0);
  }
}

bool LinkChanger::change_links() {
  ChangingCluster& cluster = context_.changes.cluster;
  const std::vector<LinkId> links = cluster.links_of_next_change();
  // Like other traffic, a change puts all that is predicted on its links into the network.
  runner_.use_links(links);
  runner_.leave_links(links);
  const bool routes_change = cluster.advance();
  bindings_.follow_change(routes_change);
  if (routes_change) {
    std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(context_.changes.stranded));
  }
  context_.network->change_links(links);
  ++context_.counters.link_changes;
  return routes_change;
}

bool LinkChanger::close_instant() {
  bool routes_change = false;
  ChangingCluster& cluster = context_.changes.cluster;
  if (cluster.next_change() == context_.clock.now) {
    routes_change = change_links();
    await_next_change();
  }
  for (const StrandedTransfer& transfer : std::exchange(context_.changes.stranded, {})) {
    if (!try_to_restart(transfer)) {
      waiting_.push_back(transfer);
    }
  }
  if (!waiting_.empty() && cluster.next_change() == Time::max()) {
    std::vector<Route> routes;
    routes.reserve(waiting_.size());
    for (const StrandedTransfer& transfer : waiting_) {
      routes.push_back(route_of(transfer));
    }
    cluster.report_cut(routes);
  }
  return routes_change;
}

Route LinkChanger::route_of(const StrandedTransfer& transfer) const {
  const std::span<const LinkId> links = context_.routes.links(transfer.request.route);
  return {{links.begin(), links.end()}};
}

bool LinkChanger::try_to_restart(StrandedTransfer transfer) {
  ChangingCluster& cluster = context_.changes.cluster;
  TransferRequest& request = transfer.request;
  if (Route route = route_of(transfer); cluster.has_withdrawn_link(route.links)) {
    if (!cluster.avoid_withdrawn(route, request.channel)) {
      return false;
    }
    note_arrival(request.id);
    detours_[request.id] = request.route = context_.routes.add(route);
    runner_.use_links(context_.routes.contended_links(request.route));
    ++context_.counters.rerouted_transfers;
  }
  context_.network->restart(transfer);
  return true;
}

void LinkChanger::note_arrival(std::uint32_t transfer) {
  if (const auto detour = detours_.extract(transfer)) {
    runner_.leave_links(context_.routes.contended_links(detour.mapped()));
  }
}

}  // namespace rankcast::engine
