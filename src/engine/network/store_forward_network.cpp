#include <algorithm>
#include <vector>

#include "engine/contract/side_by_side.h"
#include "engine/network/link_lines.h"
#include "engine/network/models.h"

namespace rankcast {
namespace {

/// Each link serves whole messages, first come first served. A message's turn is fixed when it
/// arrives, so a link needs no queue, only the time at which it is next free. What will
/// happen to a link is known too, so a message that it will lose is known when it joins the line.
class StoreForwardNetwork final : public Network {
 public:
  StoreForwardNetwork(const NetworkParts& parts, bool whole_nanoseconds)
      : parts_(parts), timer_(whole_nanoseconds), free_at_(parts.cluster.links.size()) {}

  void start(const TransferRequest& request) override {
    if (request.id >= messages_.size()) {
      messages_.resize(request.id + 1);
    }
    messages_[request.id] = {.request = request, .started = parts_.clock.now};
    if (parts_.changes != nullptr && request.bytes > Bytes() &&
        parts_.changes->cluster.has_withdrawn_link(parts_.routes.links(request.route))) {
      messages_[request.id].lost_at = parts_.clock.now;
    }
    wake(request.id);
  }

  void wake(std::uint32_t id) override {
    Message& message = messages_[id];
    const auto route = parts_.routes.links(message.request.route);
    while (message.next_link < route.size()) {
      const auto rest = route.subspan(message.next_link);
      const auto stage = rest.first(side_by_side(parts_.cluster, rest));
      if (parts_.changes != nullptr && is_lost(message, stage)) {
        parts_.changes->stranded.push_back({message.request, work_of(message.request.bytes)});
        return;
      }
      message.stage_start = message.next_link;
      message.next_link += static_cast<std::uint32_t>(stage.size());
      if (join_lines(message, stage)) {
        message.in_last_stage = stage.size() == rest.size();
        return;
      }
    }
    report_sent(message, parts_.clock.now);
    report_arrival(message, parts_.clock.now);
  }

  void decide() override {
    lines_.serve_in_order(
        arrivals_.size(), [&](std::uint32_t i) { return arrivals_[i].link.index(); },
        [&](std::uint32_t a, std::uint32_t b) { return arrivals_[a].order < arrivals_[b].order; },
        [&](std::uint32_t, std::uint32_t i) { serve(arrivals_[i]); });
    arrivals_.clear();
  }

  void suspend() override {
    is_suspended_ = true;
    arrivals_.swap(suspended_);
  }

  void resume() override {
    is_suspended_ = false;
    arrivals_.swap(suspended_);
    arrivals_.insert(arrivals_.end(), suspended_.begin(), suspended_.end());
    suspended_.clear();
  }

  void reset_links(std::span<const LinkId> links) override {
    for (const LinkId link : links) {
      free_at_[link.index()] = Time();
    }
  }

 private:
  /// A message takes its links in stages: one link at a time, or a level of a multicast tree.
  struct Message {
    TransferRequest request;
    Time started;
    Crossing stage_end;  ///< The latest over the links of this stage that have served it.
    std::uint32_t next_link = 0;
    std::uint32_t unserved_links = 0;
    bool in_last_stage = false;
    Time lost_at = Time::max();
    std::uint32_t stage_start = 0;
  };
  struct Arrival {
    TransferOrder order;
    LinkId link;
    std::uint32_t message = 0;
    Crossing crossing;
  };

  /// The link with the bandwidth that its history starts from, if that history matters. A run on a
  /// clock of its own is used only if it ends before any change.
  [[nodiscard]] const Link* changing(LinkId id, const Message& message) const {
    return parts_.cluster.links[id.index()].history == 0 || is_suspended_ ||
                   message.request.bytes == Bytes()
               ? nullptr
               : &parts_.changes->cluster.first().links[id.index()];
  }

  [[nodiscard]] bool is_lost(const Message& message, std::span<const LinkId> stage) const {
    const Time now = parts_.clock.now;
    return message.lost_at <= now || std::ranges::any_of(stage, [&](LinkId id) {
             const Link* link = changing(id, message);
             return link != nullptr && parts_.cluster.changes->state_of(*link, now).is_withdrawn;
           });
  }

  /// At the bandwidth that the link has at `time`.
  Crossing crossing_at(Time time, LinkId id, const Message& message) {
    const Link& present = parts_.cluster.links[id.index()];
    const Link* link = changing(id, message);
    const Rate rate = link != nullptr ? parts_.cluster.changes->state_of(*link, time).bandwidth
                                      : present.bandwidth;
    if (rate == Rate() && message.request.bytes > Bytes()) {
      return {time_limit, time_limit};
    }
    return timer_(message.request.bytes, std::max(rate, Rate(1)), present.latency);
  }

  /// Follows the link's history from the start of the service, up to its withdrawal.
  Crossing cross_changing(const Link& link, LinkId id, Message& message, Time start) {
    const Changes& changes = *parts_.cluster.changes;
    Crossing crossing = crossing_at(start, id, message);
    if (crossing.sent > changes.next_step_of(link, start) - start || crossing.sent == time_limit) {
      const Time end = changes.end_of_service(link, start, work_of(message.request.bytes));
      crossing.sent = std::min(end - start, time_limit);
      crossing.arrived = crossing.sent + link.latency;
    }
    if (const Time withdrawal = changes.withdrawal_of(link, parts_.clock.now);
        withdrawal < start + crossing.sent) {
      message.lost_at = std::min(message.lost_at, withdrawal);
      crossing.sent = std::max(withdrawal - start, Time());
    }
    for (Time from = start; parts_.meter.enabled() && from < start + crossing.sent;) {
      const Time until = std::min(start + crossing.sent, changes.next_step_of(link, from));
      parts_.meter.carry(from, until, {&id, 1}, changes.state_of(link, from).bandwidth);
      from = until;
    }
    return crossing;
  }

  /// Returns false if the stage takes no time.
  bool join_lines(Message& message, std::span<const LinkId> stage) {
    Crossing longest;
    for (const LinkId id : stage) {
      const Crossing crossing = crossing_at(parts_.clock.now, id, message);
      longest = later_of(longest, crossing);
      arrivals_.push_back({message.request.order, id, message.request.id, crossing});
    }
    if (longest.sent == Time()) {
      report_sent(message, parts_.clock.now);
    }
    if (longest.arrived == Time()) {
      arrivals_.resize(arrivals_.size() - stage.size());
      return false;
    }
    message.unserved_links = static_cast<std::uint32_t>(stage.size());
    return true;
  }

  static Crossing later_of(Crossing a, Crossing b) {
    return {std::max(a.sent, b.sent), std::max(a.arrived, b.arrived)};
  }

  void serve(const Arrival& arrival) {
    Time& free_at = free_at_[arrival.link.index()];
    const Time start = std::max(parts_.clock.now, free_at);
    Message& message = messages_[arrival.message];
    const Link* link = changing(arrival.link, message);
    const Crossing crossing =
        link != nullptr ? cross_changing(*link, arrival.link, message, start) : arrival.crossing;
    free_at = start + crossing.sent;
    if (parts_.meter.enabled() && link == nullptr) {
      parts_.meter.carry(start, free_at, {&arrival.link, 1},
                         parts_.cluster.links[arrival.link.index()].bandwidth);
    }
    message.stage_end = later_of(message.stage_end, {free_at, start + crossing.arrived});
    if (--message.unserved_links == 0) {
      end_stage(message);
    }
  }

  void end_stage(Message& message) {
    if (message.lost_at != Time::max()) {
      message.next_link = message.stage_start;
      parts_.clock.schedule(message.lost_at, EventKind::network_wake, message.request.id);
      return;
    }
    report_sent(message, message.stage_end.sent);
    if (message.in_last_stage) {
      report_arrival(message, message.stage_end.arrived);
    } else {
      parts_.clock.schedule(message.stage_end.arrived, EventKind::network_wake, message.request.id);
    }
  }

  /// Only the first call for a message counts.
  void report_sent(Message& message, Time time) {
    if (message.request.report_sent) {
      message.request.report_sent = false;
      const Time earliest = message.started + message.request.allowance.earliest_sent;
      parts_.clock.schedule(std::max(time, earliest), EventKind::transfer_sent, message.request.id);
    }
  }

  void report_arrival(const Message& message, Time time) {
    answer(parts_, message.request, message.started, {Time(), time - message.started});
  }

  NetworkParts parts_;
  CrossingTimer timer_;
  std::vector<Time> free_at_;
  std::vector<Message> messages_;
  std::vector<Arrival> arrivals_;
  std::vector<Arrival> suspended_;
  LinkLines lines_;
  bool is_suspended_ = false;
};

}  // namespace

std::unique_ptr<Network> make_store_forward_network(const NetworkParts& parts,
                                                    bool whole_nanoseconds) {
  return std::make_unique<StoreForwardNetwork>(parts, whole_nanoseconds);
}

}  // namespace rankcast
