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
  Underway transfer{std::move(request), agenda_.now};
  transfer.remaining = work_of(transfer.bytes);
  if (transfer.bytes > Bytes() && changing_.has_withdrawn_link(transfer.route.links)) {
    stranded_.push_back(std::move(transfer));
    return;
  }
  if (rules_.network == NetworkModel::ideal &&
      (transfer.bytes == Bytes() || !changing_.has_failed_link(transfer.route.links))) {
    Rate rate = Rate::max();
    for (const LinkId link : transfer.route.links) {
      rate = std::min(rate, std::max(cluster_.links[link.index()].bandwidth, Rate(1)));
    }
    const auto after = [&](Time latency) {
      return agenda_.now + travel_time(transfer.bytes, rate, latency, rules_.whole_nanoseconds);
    };
    const Time sent =
        std::max(after(Time()), agenda_.now + transfer_time(transfer.bytes, transfer.rate_limit));
    if (sent == agenda_.now || transfer.route.links.empty()) {
      sent_at(transfer, sent);
      arrives_at(transfer, after(transfer.route.latency));
      return;
    }
    transfer.undisturbed = {sent, after(transfer.route.latency)};
  }
  launch(std::move(transfer));
}

void PlainNetwork::launch(Underway transfer) {
  const Time now = agenda_.now;
  if (rules_.network == NetworkModel::store_forward) {
    transfer.started = now;
    transfer.next_link = 0;
    forward(std::move(transfer));
  } else if (transfer.route.links.empty() || transfer.bytes == Bytes()) {
    sent_at(transfer, now);
    arrives_at(transfer, now + transfer.route.latency);
  } else {
    const auto never_full = [&](LinkId link) { return cluster_.links[link.index()].never_full; };
    transfer.contended = transfer.route.links;
    if (rules_.network == NetworkModel::flow &&
        !std::ranges::all_of(transfer.contended, never_full)) {
      std::erase_if(transfer.contended, never_full);
    }
    flows_.push_back(std::move(transfer));
  }
}

void PlainNetwork::change_links() {
  const std::vector<LinkId> changed = changing_.links_of_next_change();
  changing_.advance();
  flows_.remove_if([&](Underway& flow) {
    if (std::ranges::find_first_of(flow.route.links, changed) != flow.route.links.end()) {
      flow.undisturbed.reset();
    }
    const bool is_stranded = changing_.has_withdrawn_link(flow.route.links);
    if (is_stranded) {
      stranded_.push_back(flow);
    }
    return is_stranded;
  });
}

void PlainNetwork::reroute() {
  std::vector<Route> cut;
  for (Underway& transfer : std::exchange(stranded_, {})) {
    if (changing_.avoid_withdrawn(transfer.route, transfer.channel)) {
      launch(std::move(transfer));
    } else {
      cut.push_back(transfer.route);
      stranded_.push_back(std::move(transfer));
    }
  }
  if (!cut.empty() && changing_.next_change() == Time::max()) {
    changing_.report_cut(cut);
  }
}

std::span<const LinkId> PlainNetwork::next_links(const Underway& transfer) const {
  const auto rest = std::span(transfer.route.links).subspan(transfer.next_link);
  return rest.first(side_by_side(cluster_, rest));
}

Time PlainNetwork::link_time(const Underway& transfer, LinkId id, Time start,
                             bool with_latency) const {
  const Link& link = changing_.first().links[id.index()];
  const Time latency = with_latency ? link.latency : Time();
  if (link.history == 0 || transfer.bytes == Bytes()) {
    return travel_time(transfer.bytes, link.bandwidth, latency, rules_.whole_nanoseconds);
  }
  const Changes& changes = *cluster_.changes;
  const Rate rate = changes.state_of(link, start).bandwidth;
  if (rate > Rate() && travel_time(transfer.bytes, rate, Time(), rules_.whole_nanoseconds) <=
                           changes.next_step_of(link, start) - start) {
    return travel_time(transfer.bytes, rate, latency, rules_.whole_nanoseconds);
  }
  const Time end = changes.end_of_service(link, start, work_of(transfer.bytes));
  return std::min(end - start, time_limit) + latency;
}

Time PlainNetwork::withdrawal_for(const Underway& transfer, LinkId link) const {
  return cluster_.changes && transfer.bytes > Bytes()
             ? cluster_.changes->withdrawal_of(changing_.first().links[link.index()], agenda_.now)
             : Time::max();
}

void PlainNetwork::forward(Underway transfer) {
  if (std::ranges::any_of(next_links(transfer), [&](LinkId link) {
        return withdrawal_for(transfer, link) == agenda_.now;
      })) {
    stranded_.push_back(std::move(transfer));
    return;
  }
  const auto take_no_time = [&](bool with_latency) {
    return std::ranges::all_of(next_links(transfer), [&](LinkId link) {
      return link_time(transfer, link, agenda_.now, with_latency) == Time();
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
  Time lost = Time::max();
  for (const LinkId link : next_links(transfer)) {
    const Time start = std::max(agenda_.now, link_free_at_[link]);
    link_free_at_[link] = start + link_time(transfer, link, start, false);
    if (const Time withdrawal = withdrawal_for(transfer, link); withdrawal < link_free_at_[link]) {
      lost = std::min(lost, withdrawal);
      link_free_at_[link] = std::max(start, withdrawal);
    }
    served = std::max(served, link_free_at_[link]);
    reached = std::max(reached, start + link_time(transfer, link, start, true));
  }
  if (lost != Time::max()) {
    agenda_.at(lost, [this, transfer] { stranded_.push_back(transfer); });
    return;
  }
  sent_at(transfer, served);
  transfer.next_link += next_links(transfer).size();
  agenda_.at(reached, [this, transfer] { forward(transfer); });
}

void PlainNetwork::share_links() {
  std::map<LinkId, Rate> unused;
  std::vector<Underway*> unfrozen;
  for (Underway& flow : flows_) {
    flow.ceiling = flow.rate_limit;
    for (const LinkId link : flow.contended) {
      unused[link] = cluster_.links[link.index()].bandwidth;
      flow.ceiling = std::min(flow.ceiling, unused[link]);
    }
    flow.rate = flow.ceiling;
    if (rules_.network == NetworkModel::flow && flow.ceiling > Rate()) {
      unfrozen.push_back(&flow);
    }
  }
  while (!unfrozen.empty()) {
    std::map<LinkId, std::int64_t> sharers;
    for (const Underway* flow : unfrozen) {
      for (const LinkId link : flow->contended) {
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
      const auto& links = flow->contended;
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
  if (changing_.next_change() == agenda_.now) {
    change_links();
  }
  reroute();
  queued_.sort([](const Underway& a, const Underway& b) { return a.order < b.order; });
  for (Underway& transfer : queued_) {
    serve(std::move(transfer));
  }
  queued_.clear();
  share_links();
  Time next = changing_.next_change();
  for (const Underway& flow : flows_) {
    if (flow.undisturbed) {
      next = std::min(next, flow.undisturbed->first);
    } else if (flow.rate > Rate()) {
      next = std::min(next, agenda_.now + time_for(flow.remaining, flow.rate));
    }
  }
  return next;
}

void PlainNetwork::move_flows_until(Time time) {
  flows_.remove_if([&](Underway& flow) {
    flow.remaining -= Work{flow.rate.count()} * (time - agenda_.now).count();
    const bool is_done = flow.undisturbed ? flow.undisturbed->first == time : flow.remaining <= 0;
    if (is_done) {
      sent_at(flow, time);
      arrives_at(flow, flow.undisturbed ? flow.undisturbed->second : time + flow.route.latency);
    }
    return is_done;
  });
}

}  // namespace rankcast::reference
