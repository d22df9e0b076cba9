#include <algorithm>
#include <vector>

#include "engine/contract/side_by_side.h"
#include "engine/network/link_lines.h"
#include "engine/network/models.h"

namespace rankcast {
namespace {

/// Each link serves whole messages, first come first served. A message's turn is fixed when it
/// arrives, so a link needs no queue, only the time at which it is next free.
class StoreForwardNetwork final : public Network {
 public:
  StoreForwardNetwork(const NetworkParts& parts, bool whole_nanoseconds)
      : parts_(parts), timer_(whole_nanoseconds), free_at_(parts.cluster.links.size()) {}

  void start(const TransferRequest& request) override {
    if (request.id >= messages_.size()) {
      messages_.resize(request.id + 1);
    }
    messages_[request.id] = {.request = request, .started = parts_.clock.now};
    wake(request.id);
  }

  void wake(std::uint32_t id) override {
    Message& message = messages_[id];
    const auto route = parts_.routes.links(message.request.route);
    while (message.next_link < route.size()) {
      const auto rest = route.subspan(message.next_link);
      const auto stage = rest.first(side_by_side(parts_.cluster, rest));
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

  void suspend() override { arrivals_.swap(suspended_); }

  void resume() override {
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
  };
  struct Arrival {
    TransferOrder order;
    LinkId link;
    std::uint32_t message = 0;
    Crossing crossing;
  };

  /// Returns false if the stage takes no time.
  bool join_lines(Message& message, std::span<const LinkId> stage) {
    Crossing longest;
    for (const LinkId id : stage) {
      const Link& link = parts_.cluster.links[id.index()];
      const Crossing crossing = timer_(message.request.bytes, link.bandwidth, link.latency);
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
    free_at = start + arrival.crossing.sent;
    if (parts_.meter.enabled()) {
      parts_.meter.carry(start, free_at, {&arrival.link, 1},
                         parts_.cluster.links[arrival.link.index()].bandwidth);
    }
    Message& message = messages_[arrival.message];
    message.stage_end = later_of(message.stage_end, {free_at, start + arrival.crossing.arrived});
    if (--message.unserved_links == 0) {
      end_stage(message);
    }
  }

  void end_stage(Message& message) {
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
};

}  // namespace

std::unique_ptr<Network> make_store_forward_network(const NetworkParts& parts,
                                                    bool whole_nanoseconds) {
  return std::make_unique<StoreForwardNetwork>(parts, whole_nanoseconds);
}

}  // namespace rankcast
