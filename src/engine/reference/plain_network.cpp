#include "engine/reference/plain_network.h"

#include <algorithm>

#include "engine/contract/side_by_side.h"

namespace rankcast::reference {

void PlainNetwork::sent_at(Underway& transfer, Time time) {
  if (!std::exchange(transfer.is_sent, true)) {
    const Time earliest = transfer.started + transfer_time(transfer.bytes, transfer.rate_limit);
    agenda_.at(std::max(time, earliest), transfer.on_sent);
  }
}

void PlainNetwork::arrives_at(const Underway& transfer, Time time) {
  if (const Time limited = transfer_time(transfer.bytes, transfer.rate_limit); limited > Time()) {
    time = std::max(time, transfer.started + limited + transfer.route.latency);
  }
  agenda_.at(time + transfer.extra_latency, transfer.on_arrival);
}

void PlainNetwork::start(Transfer request) {
  const Time now = agenda_.now;
  Underway transfer{std::move(request), now};
  std::vector<LinkId>& links = transfer.route.links;
  if (rules_.network == NetworkModel::store_forward) {
    forward(std::move(transfer));
  } else if (rules_.network == NetworkModel::ideal) {
    Rate rate = Rate::max();
    for (const LinkId link : links) {
      rate = std::min(rate, cluster_.links[link.index()].bandwidth);
    }
    const bool whole = rules_.whole_nanoseconds;
    sent_at(transfer, now + travel_time(transfer.bytes, rate, Time(), whole));
    arrives_at(transfer, now + travel_time(transfer.bytes, rate, transfer.route.latency, whole));
  } else if (links.empty() || transfer.bytes == Bytes()) {
    sent_at(transfer, now);
    arrives_at(transfer, now + transfer.route.latency);
  } else {
    const auto never_full = [&](LinkId link) { return cluster_.links[link.index()].never_full; };
    if (!std::ranges::all_of(links, never_full)) {
      std::erase_if(links, never_full);
    }
    for (const LinkId link : links) {
      transfer.ceiling = std::min(transfer.ceiling, cluster_.links[link.index()].bandwidth);
    }
    transfer.ceiling = std::min(transfer.ceiling, transfer.rate_limit);
    transfer.remaining = work_of(transfer.bytes);
    flows_.push_back(std::move(transfer));
  }
}

std::span<const LinkId> PlainNetwork::next_links(const Underway& transfer) const {
  const auto rest = std::span(transfer.route.links).subspan(transfer.next_link);
  return rest.first(side_by_side(cluster_, rest));
}

Time PlainNetwork::link_time(const Underway& transfer, LinkId id, bool with_latency) const {
  const Link& link = cluster_.links[id.index()];
  return travel_time(transfer.bytes, link.bandwidth, with_latency ? link.latency : Time(),
                     rules_.whole_nanoseconds);
}

void PlainNetwork::forward(Underway transfer) {
  const auto take_no_time = [&](bool with_latency) {
    return std::ranges::all_of(next_links(transfer), [&](LinkId link) {
      return link_time(transfer, link, with_latency) == Time();
    });
  };
  if (take_no_time(false)) {
    sent_at(transfer, agenda_.now);
  }
  if (next_links(transfer).empty()) {
    arrives_at(transfer, agenda_.now);
  } else if (take_no_time(true)) {
    transfer.next_link += next_links(transfer).size();
    forward(std::move(transfer));
  } else {
    queued_.push_back(std::move(transfer));
  }
}

void PlainNetwork::serve(Underway transfer) {
  Time served;
  Time reached;
  for (const LinkId link : next_links(transfer)) {
    const Time start = std::max(agenda_.now, link_free_at_[link]);
    link_free_at_[link] = start + link_time(transfer, link, false);
    served = std::max(served, link_free_at_[link]);
    reached = std::max(reached, start + link_time(transfer, link, true));
  }
  sent_at(transfer, served);
  transfer.next_link += next_links(transfer).size();
  agenda_.at(reached, [this, transfer] { forward(transfer); });
}

void PlainNetwork::share_links() {
  std::map<LinkId, Rate> unused;
  std::vector<Underway*> unfrozen;
  for (Underway& flow : flows_) {
    unfrozen.push_back(&flow);
    for (const LinkId link : flow.route.links) {
      unused[link] = cluster_.links[link.index()].bandwidth;
    }
  }
  while (!unfrozen.empty()) {
    std::map<LinkId, std::int64_t> sharers;
    for (const Underway* flow : unfrozen) {
      for (const LinkId link : flow->route.links) {
        ++sharers[link];
      }
    }
    std::map<LinkId, Rate> share;
    Rate level = Rate::max();
    for (const auto& [link, count] : sharers) {
      share[link] = unused[link] / count;
      level = std::min(level, share[link]);
    }
    if (level == Rate()) {
      refuse(cluster_.name, "a link leaves less than 1 B/s for each of its transfers",
             "check the unit of its bandwidth");
    }
    const auto is_capped = [&](const Underway* flow) { return flow->ceiling <= level; };
    const bool any_capped = std::ranges::any_of(unfrozen, is_capped);
    std::erase_if(unfrozen, [&](Underway* flow) {
      const auto& links = flow->route.links;
      const auto is_full = [&](LinkId link) { return share[link] == level; };
      if (any_capped ? !is_capped(flow) : std::ranges::none_of(links, is_full)) {
        return false;
      }
      flow->rate = std::min(level, flow->ceiling);
      for (const LinkId link : links) {
        unused[link] -= flow->rate;
      }
      return true;
    });
  }
}

Time PlainNetwork::decide() {
  queued_.sort([](const Underway& a, const Underway& b) { return a.order < b.order; });
  for (Underway& transfer : queued_) {
    serve(std::move(transfer));
  }
  queued_.clear();
  share_links();
  Time next = Time::max();
  for (const Underway& flow : flows_) {
    next = std::min(next, agenda_.now + time_for(flow.remaining, flow.rate));
  }
  return next;
}

void PlainNetwork::move_flows_until(Time time) {
  flows_.remove_if([&](Underway& flow) {
    flow.remaining -= Work{flow.rate.count()} * (time - agenda_.now).count();
    if (flow.remaining <= 0) {
      sent_at(flow, time);
      arrives_at(flow, time + flow.route.latency);
    }
    return flow.remaining <= 0;
  });
}

}  // namespace rankcast::reference
