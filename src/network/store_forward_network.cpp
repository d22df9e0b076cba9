#include <algorithm>
#include <vector>

#include "model/side_by_side.h"
#include "network/models.h"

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
    for (auto stage = stage_of(message); !stage.empty(); stage = stage_of(message)) {
      Crossing longest;
      for (const LinkId link : stage) {
        const Crossing crossing = cross(message, link);
        longest = {std::max(longest.sent, crossing.sent),
                   std::max(longest.arrived, crossing.arrived)};
      }
      if (longest.sent == Time()) {
        report_sent(message, parts_.clock.now);
      }
      if (longest.arrived > Time()) {
        arrivals_.push_back(id);
        return;
      }
      message.next_link += static_cast<std::uint32_t>(stage.size());
    }
    report_sent(message, parts_.clock.now);
    report_arrival(message, parts_.clock.now);
  }

  void decide() override {
    const auto earlier = [&](std::uint32_t a, std::uint32_t b) {
      return messages_[a].request.order < messages_[b].request.order;
    };
    if (!std::is_sorted(arrivals_.begin(), arrivals_.end(), earlier)) {
      std::sort(arrivals_.begin(), arrivals_.end(), earlier);
    }
    for (const std::uint32_t id : arrivals_) {
      serve(messages_[id]);
    }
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
  struct Message {
    TransferRequest request;
    Time started;
    std::uint32_t next_link = 0;
  };

  /// The links that it takes next, side by side: one, or a level of a multicast tree.
  [[nodiscard]] std::span<const LinkId> stage_of(const Message& message) const {
    const auto rest = parts_.routes.links(message.request.route).subspan(message.next_link);
    return rest.first(side_by_side(parts_.cluster, rest));
  }

  Crossing cross(const Message& message, LinkId id) {
    const Link& link = parts_.cluster.links[id.index()];
    return timer_(message.request.bytes, link.bandwidth, link.latency);
  }

  void serve(Message& message) {
    const auto stage = stage_of(message);
    Time sent;
    Time arrived;
    for (const LinkId& link : stage) {
      const Crossing crossing = cross(message, link);
      const Time start = std::max(parts_.clock.now, free_at_[link.index()]);
      free_at_[link.index()] = start + crossing.sent;
      sent = std::max(sent, start + crossing.sent);
      arrived = std::max(arrived, start + crossing.arrived);
      if (parts_.meter.enabled()) {
        parts_.meter.carry(start, start + crossing.sent, {&link, 1},
                           parts_.cluster.links[link.index()].bandwidth);
      }
    }
    report_sent(message, sent);
    message.next_link += static_cast<std::uint32_t>(stage.size());
    if (message.next_link == parts_.routes.links(message.request.route).size()) {
      report_arrival(message, arrived);
    } else {
      parts_.clock.schedule(arrived, EventKind::network_wake, message.request.id);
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
  std::vector<std::uint32_t> arrivals_;
  std::vector<std::uint32_t> suspended_;
};

}  // namespace

std::unique_ptr<Network> make_store_forward_network(const NetworkParts& parts,
                                                    bool whole_nanoseconds) {
  return std::make_unique<StoreForwardNetwork>(parts, whole_nanoseconds);
}

}  // namespace rankcast
