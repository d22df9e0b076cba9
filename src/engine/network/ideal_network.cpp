#include <algorithm>
#include <vector>

#include "engine/network/models.h"

namespace rankcast {
namespace {

/// Transfers never affect each other. One whose route can change is answered only when its last
/// byte has left, so that it can be cancelled until then.
class IdealNetwork final : public Network {
 public:
  IdealNetwork(const NetworkParts& parts, bool whole_nanoseconds)
      : parts_(parts), timer_(whole_nanoseconds) {}

  void start(const TransferRequest& request) override {
    const Time now = parts_.clock.now;
    const Time latency = parts_.routes.latency(request.route);
    const Rate rate =
        request.bytes == Bytes() ? Rate::max() : parts_.routes.bottleneck(request.route);
    const Crossing crossing = timer_(request.bytes, rate, latency);
    if (has_changing_link(parts_.cluster, parts_.routes.links(request.route))) {
      hold(request, work_of(request.bytes), request.allowance.apply(crossing, latency));
      return;
    }
    if (parts_.meter.enabled()) {
      parts_.meter.carry(now, now + crossing.sent, parts_.routes.links(request.route), rate);
    }
    answer(parts_, request, now, crossing);
  }

  void proceed(const TransferRequest& request, TransferProgress progress) override {
    const Time sent = time_for(progress.remaining, rate_of(request));
    hold(request, progress.remaining,
         {sent, sent + parts_.routes.latency(request.route) + request.allowance.extra_latency});
  }

  [[nodiscard]] TransferProgress progress(std::uint32_t id) const override {
    const Held& held = held_[id];
    const Time now = parts_.clock.now;
    return {now,
            held.is_open ? held.work - Work{held.rate.count()} * (now - held.start).count() : 0};
  }

  void cancel(std::uint32_t id) override { close(held_[id]); }

  void wake(std::uint32_t id) override {
    Held& held = held_[id];
    const Time now = parts_.clock.now;
    if (!held.is_open || held.start + held.crossing.sent != now) {
      return;
    }
    close(held);
    if (held.request.report_sent) {
      parts_.clock.schedule(now, EventKind::transfer_sent, id);
    }
    parts_.clock.schedule(held.start + held.crossing.arrived, EventKind::transfer_arrived, id);
  }

 private:
  struct Held {
    TransferRequest request;
    Work work = 0;
    Rate rate;
    Time start;
    Crossing crossing;
    bool is_open = false;
  };

  [[nodiscard]] Rate rate_of(const TransferRequest& request) const {
    return std::min(parts_.routes.bottleneck(request.route), request.allowance.rate_limit);
  }

  void hold(const TransferRequest& request, Work work, Crossing crossing) {
    held_.resize(std::max<std::size_t>(held_.size(), request.id + 1));
    const Time now = parts_.clock.now;
    held_[request.id] = {request, work, rate_of(request), now, crossing, true};
    meter(request, held_[request.id].rate);
    parts_.clock.schedule(now + crossing.sent, EventKind::network_wake, request.id);
  }

  void close(Held& held) {
    held.is_open = false;
    meter(held.request, Rate() - held.rate);
  }

  void meter(const TransferRequest& request, Rate difference) {
    if (parts_.meter.enabled()) {
      parts_.meter.change(parts_.clock.now, parts_.routes.links(request.route), difference);
    }
  }

  NetworkParts parts_;
  CrossingTimer timer_;
  std::vector<Held> held_;  ///< By id.
};

}  // namespace

std::unique_ptr<Network> make_ideal_network(const NetworkParts& parts, bool whole_nanoseconds) {
  return interruptible(parts, std::make_unique<IdealNetwork>(parts, whole_nanoseconds));
}

}  // namespace rankcast
