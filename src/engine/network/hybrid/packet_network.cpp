#include <algorithm>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/event/pool.h"
#include "engine/network/hybrid/connection_table.h"
#include "engine/network/hybrid/route_parts.h"
#include "engine/network/models.h"
#include "engine/network/packet/driver.h"
#include "engine/network/packet/stalls.h"

namespace rankcast {
namespace {

constexpr std::uint32_t driver_wake = 0xffff'ffff;
/// Added to the id of a transfer that goes back to the engine for another route.
constexpr std::uint32_t strand_wake = part_sent_wake / 2;

Bytes bytes_in(Work work) {
  const Work byte = work_of(Bytes(1));
  return Bytes(static_cast<std::int64_t>((work + byte - 1) / byte));
}

/// Packets in the fabric, and flows inside nodes. As under the flow model, a transfer uses all the
/// parts of its route at once, and is as late as the latest of them.
class PacketNetwork final : public Network {
 public:
  PacketNetwork(const NetworkParts& parts, NetworkShortcuts shortcuts, bool skips_steady_states)
      : parts_(parts),
        flows_(make_flow_network(parts, shortcuts)),
        cluster_(parts.changes != nullptr ? parts.changes->cluster.first() : parts.cluster),
        fabric_(cluster_, parts.packet_record != nullptr ? *parts.packet_record : own_record_),
        driver_(shortcuts.batch_packets ? make_batch_driver(fabric_, shortcuts.packet_trains)
                                        : make_wheel_driver(fabric_)),
        cuts_(cluster_, fabric_.state.graph, parts.routes),
        connections_(cluster_, fabric_.state) {
    if (skips_steady_states) {
      driver_ = skipping_steady_states(fabric_, std::move(driver_));
    }
    if (shortcuts.reuse_packets) {
      driver_ = reusing_episodes(fabric_, std::move(driver_));
    }
  }

  void start(const TransferRequest& request) override {
    const RouteParts::Cut cut = cuts_.cut(request.route);
    if (is_flow(request)) {
      fabric_.state.record.has_fabric_flows |= cut.is_tree_in_fabric;
      flows_->start(request);
      return;
    }
    if (cut.inside.valid() && has_withdrawn_link(cut.inside)) {
      parts_.changes->stranded.push_back({request, work_of(request.bytes)});
      return;
    }
    transfers_.resize(std::max<std::size_t>(transfers_.size(), request.id + 1));
    // Until it is posted, it counts as a part of itself.
    transfers_[request.id] = {.request = request, .start = parts_.clock.now};
    unposted_.push_back(request.id);
    if (cut.inside.valid()) {
      transfers_[request.id].add_part();
      transfers_[request.id].has_flow = true;
      TransferRequest part = request;
      part.route = cut.inside;
      part.is_part = true;
      flows_->start(part);
    }
  }

  void restart(const StrandedTransfer& transfer) override {
    if (is_flow(transfer.request)) {
      flows_->restart(transfer);
      return;
    }
    TransferRequest rest = transfer.request;
    rest.bytes = bytes_in(transfer.remaining);
    rest.allowance.earliest_sent = transfer_time(rest.bytes, rest.allowance.rate_limit);
    start(rest);
  }

  void wake(std::uint32_t id) override {
    const Time now = parts_.clock.now;
    if (id == driver_wake) {
      driver_->reach(now);
      take_notices();
    } else if (id >= part_sent_wake) {
      SplitTransfer& transfer = transfers_[id - part_sent_wake];
      transfer.has_flow = false;
      note_sent(transfer, now);
      note_arrival(transfer, now + parts_.routes.latency(transfer.request.route));
    } else if (id >= strand_wake) {
      const SplitTransfer& transfer = transfers_[id - strand_wake];
      parts_.changes->stranded.push_back({transfer.request, work_of(transfer.undelivered)});
    } else {
      flows_->wake(id);
    }
  }

  void decide() override {
    flows_->decide();
    const Time now = parts_.clock.now;
    if (is_suspended_ || (unposted_.empty() && now < alarm_)) {
      return;
    }
    driver_->reach(now);
    std::ranges::sort(unposted_, {},
                      [&](std::uint32_t id) { return transfers_[id].request.order; });
    for (const std::uint32_t id : unposted_) {
      post(transfers_[id]);
    }
    unposted_.clear();
    Time next = driver_->close(now);
    take_notices();
    if (stripes_.in_use() > 0) {
      const Time skipped = fabric_.state.record.skipped;
      const Time change = fabric_.state.next_change_after(now - skipped);
      next = change == Time::max() ? next : std::min(next, change + skipped);
    }
    if (next == Time::max()) {
      fall_still();
    } else if (next != alarm_) {
      parts_.clock.schedule(next, EventKind::network_wake, driver_wake);
    }
    alarm_ = next;
  }

  // The fabric follows the histories of its own cables.
  void change_links(std::span<const LinkId> links) override {
    for (SplitTransfer& transfer : transfers_) {
      if (transfer.has_flow && has_withdrawn_link(cuts_.cut(transfer.request.route).inside)) {
        if (const Work left = flows_->progress(transfer.request.id).remaining; left > 0) {
          flows_->cancel(transfer.request.id);
          transfer.has_flow = false;
          give_up(transfer, bytes_in(left), parts_.clock.now + picoseconds(1));
        }
      }
    }
    flows_->change_links(links);
  }

  [[nodiscard]] bool leaves_to_flows(std::span<const LinkId> links) const override {
    return std::ranges::none_of(
        links, [&](LinkId link) { return fabric_.state.graph.carries_packets(link); });
  }

  // A collective runs on a clock of its own only if it stays with the flows.
  void suspend() override {
    is_suspended_ = true;
    flows_->suspend();
  }
  void resume() override {
    is_suspended_ = false;
    flows_->resume();
  }
  void reset_links(std::span<const LinkId> links) override { flows_->reset_links(links); }

  [[nodiscard]] SolverCounts solver_counts() const override { return flows_->solver_counts(); }

 private:
  struct SplitTransfer {
    TransferRequest request;
    Time start;
    Crossing latest;
    std::uint32_t unsent_parts = 1;
    std::uint32_t travelling_parts = 1;
    Bytes undelivered;      ///< By the parts that were given up.
    bool has_flow = false;  ///< Its part inside nodes has not all left.

    void add_part() {
      ++unsent_parts;
      ++travelling_parts;
    }
  };
  /// What one connection carries of a transfer.
  struct Stripe {
    std::uint32_t transfer = 0;
    Time other_latency;  ///< Of the rest of the route.
    MessageTiming timing;
  };

  [[nodiscard]] bool is_flow(const TransferRequest& request) {
    return cuts_.cut(request.route).legs == 0 ||
           (request.bytes == Bytes() && !fabric_.state.rules.mimics_ns3);
  }

  [[nodiscard]] bool has_withdrawn_link(RouteId route) const {
    return parts_.changes != nullptr &&
           parts_.changes->cluster.has_withdrawn_link(parts_.routes.links(route));
  }

  /// Those that have a path. If none has, they send all the same until a cable returns, unless the
  /// engine knows that it must find another route.
  std::span<const std::uint32_t> usable(std::span<const std::uint32_t> pairs, RouteId route) {
    if (parts_.changes == nullptr) {
      return pairs;
    }
    connected_.clear();
    std::ranges::copy_if(pairs, std::back_inserter(connected_), [&](std::uint32_t pair) {
      return !fabric_.state.is_cut_off(fabric_.state.pairs[pair]);
    });
    return connected_.empty() && !has_withdrawn_link(route) ? pairs : connected_;
  }

  void post(SplitTransfer& transfer) {
    const TransferRequest& request = transfer.request;
    for (const PacketLeg& leg : cuts_.legs_of(cuts_.cut(request.route))) {
      const auto pairs =
          usable(connections_.pairs_for(leg, request.order.group, request.channel), request.route);
      if (pairs.empty()) {
        transfer.add_part();
        give_up(transfer, std::max(request.bytes, Bytes(1)),
                transfer.start + fabric_.state.rules.tick);
      }
      const auto rate_of = [&](std::uint32_t pair) {
        return fabric_.state.pairs[pair].span.slowest.count();
      };
      Work total = 0;
      for (const std::uint32_t pair : pairs) {
        total += rate_of(pair);
      }
      // Each gets a share by the speed of its path, and the last what rounding leaves.
      Work so_far = 0;
      Bytes dealt;
      for (const std::uint32_t pair : pairs) {
        so_far += rate_of(pair);
        const Bytes end(static_cast<std::int64_t>(request.bytes.count() * so_far / total));
        if (end > dealt || request.bytes == Bytes()) {
          post_stripe(transfer, leg, pair, end - std::exchange(dealt, end));
        }
      }
    }
    --transfer.unsent_parts;
    note_arrival(transfer, transfer.start);
  }

  void post_stripe(SplitTransfer& transfer, const PacketLeg& leg, std::uint32_t id, Bytes bytes) {
    const TransferRequest& request = transfer.request;
    const packet::QueuePair& pair = fabric_.state.pairs[id];
    Rate limit = request.allowance.rate_limit;
    if (limit != Rate::max() && bytes < request.bytes) {
      limit = Rate(static_cast<std::int64_t>(
          std::max<Work>(1, Work{limit.count()} * bytes.count() / request.bytes.count())));
    }
    transfer.add_part();
    const std::uint32_t stripe =
        stripes_.add({request.id,
                      parts_.routes.latency(request.route) - leg.latency,
                      {transfer.start, Time(), pair.tuple.from, pair.tuple.to,
                       pair.tuple.source_port, bytes, pair.span.round_trip, pair.span.slowest}});
    driver_->post(id,
                  {.id = stripe,
                   .reports_sent = request.report_sent && !fabric_.state.rules.mimics_ns3,
                   .bytes = std::max(bytes, Bytes(1)),
                   .limit = limit},
                  transfer.start);
  }

  void take_notices() {
    std::vector<packet::MessageNotice>& notices = fabric_.state.notices;
    std::ranges::sort(notices, {}, [&](const packet::MessageNotice& notice) {
      const MessageTiming& timing = stripes_[notice.id].timing;
      return std::tuple(notice.time, notice.has_arrived, timing.from, timing.to, timing.source_port,
                        timing.start, timing.bytes);
    });
    for (const packet::MessageNotice& notice : notices) {
      Stripe& stripe = stripes_[notice.id];
      SplitTransfer& transfer = transfers_[stripe.transfer];
      if (notice.undelivered > Bytes()) {
        give_up(transfer, notice.undelivered, notice.time);
        stripes_.release(notice.id);
        continue;
      }
      if (!notice.has_arrived || fabric_.state.rules.mimics_ns3) {
        note_sent(transfer, notice.time);
      }
      if (notice.has_arrived) {
        stripe.timing.end = notice.time;
        for (const auto& read : fabric_.state.record.message_readers) {
          read(stripe.timing);
        }
        note_arrival(transfer, notice.time + stripe.other_latency);
        stripes_.release(notice.id);
      }
    }
    notices.clear();
  }

  [[nodiscard]] Crossing allowed(const SplitTransfer& transfer) const {
    return transfer.request.allowance.apply(transfer.latest,
                                            parts_.routes.latency(transfer.request.route));
  }

  void note_sent(SplitTransfer& transfer, Time time) {
    transfer.latest.sent = std::max(transfer.latest.sent, time - transfer.start);
    if (--transfer.unsent_parts == 0 && transfer.request.report_sent) {
      parts_.clock.schedule(transfer.start + allowed(transfer).sent, EventKind::transfer_sent,
                            transfer.request.id);
    }
  }

  void note_arrival(SplitTransfer& transfer, Time time) {
    transfer.latest.arrived = std::max(transfer.latest.arrived, time - transfer.start);
    if (--transfer.travelling_parts > 0) {
      return;
    }
    if (transfer.undelivered == Bytes()) {
      parts_.clock.schedule(transfer.start + allowed(transfer).arrived, EventKind::transfer_arrived,
                            transfer.request.id);
    } else {
      transfer.request.report_sent = transfer.request.report_sent && transfer.unsent_parts > 0;
      parts_.clock.schedule(transfer.start + transfer.latest.arrived, EventKind::network_wake,
                            transfer.request.id + strand_wake);
    }
  }

  /// The rest is sent again once the transfer's other parts have ended.
  void give_up(SplitTransfer& transfer, Bytes undelivered, Time time) {
    transfer.undelivered =
        std::min(transfer.undelivered + undelivered, std::max(transfer.request.bytes, Bytes(1)));
    note_arrival(transfer, time);
  }

  /// Nothing more can happen in the fabric, so a message that is still there is stuck for good.
  void fall_still() {
    fabric_.switches.sampler.settle(Time::max());
    if (stripes_.in_use() > 0) {
      report_standstill(fabric_.state);
    }
  }

  NetworkParts parts_;
  std::unique_ptr<Network> flows_;
  const Cluster& cluster_;  ///< Before any change.
  PacketRecord own_record_;
  packet::PacketFabric fabric_;
  std::unique_ptr<packet::PacketDriver> driver_;
  RouteParts cuts_;
  ConnectionTable connections_;
  std::vector<SplitTransfer> transfers_;  ///< By request id.
  std::vector<std::uint32_t> unposted_;   ///< Those of this instant, which are posted in order.
  std::vector<std::uint32_t> connected_;
  Pool<Stripe> stripes_;
  Time alarm_ = Time::max();
  bool is_suspended_ = false;
};

}  // namespace

std::unique_ptr<Network> make_packet_network(const NetworkParts& parts, NetworkShortcuts shortcuts,
                                             bool skips_steady_states) {
  return std::make_unique<PacketNetwork>(parts, shortcuts, skips_steady_states);
}

}  // namespace rankcast
