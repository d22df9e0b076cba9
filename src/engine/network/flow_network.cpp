#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "engine/event/pool.h"
#include "engine/network/fair_share/fair_share.h"
#include "engine/network/models.h"

namespace rankcast {
namespace {

/// Transfers share links max-min fairly.
///
/// Those with the same links and limit always have the same rate, so they form a *bundle* with one
/// clock: the work that each has been served. A transfer ends when the clock reaches its target,
/// and a change of rate costs the same however many transfers it affects.
class FlowNetwork final : public Network {
 public:
  FlowNetwork(const NetworkParts& parts, NetworkShortcuts shortcuts)
      : parts_(parts),
        shares_(
            parts.cluster.links.size(),
            [this](LinkId link) { return parts_.cluster.links[link.index()].bandwidth; },
            shortcuts.propagate_rates),
        bundles_flows_(shortcuts.bundle_flows) {}

  void start(const TransferRequest& request) override {
    const Time now = parts_.clock.now;
    proceed(request,
            request.bytes == Bytes() || parts_.routes.contended_links(request.route).empty()
                ? TransferProgress{now + request.allowance.earliest_sent}
                : TransferProgress{now, work_of(request.bytes)});
  }

  void proceed(const TransferRequest& request, TransferProgress progress) override {
    if (request.id >= transfers_.size()) {
      transfers_.resize(request.id + 1);
    }
    Transfer& transfer = transfers_[request.id];
    transfer = {.latency = parts_.routes.latency(request.route) + request.allowance.extra_latency,
                .report_sent = request.report_sent,
                .is_part = request.is_part};
    if (progress.remaining == 0) {
      finish(request.id, progress.time);
      return;
    }
    transfer.bundle = bundle_for(request.route, request.allowance.rate_limit);
    Bundle& bundle = bundles_[transfer.bundle];
    bundle.catch_up(parts_.clock.now);
    transfer.target = bundle.served + progress.remaining;
    bundle.targets.emplace_back(transfer.target, request.id);
    if (bundle.targets.size() > 1) {
      std::ranges::push_heap(bundle.targets, std::greater<>());
      shares_.set_transfers(transfer.bundle, std::ssize(bundle.targets));
      ++bundled_transfers_;
    }
  }

  [[nodiscard]] TransferProgress progress(std::uint32_t id) const override {
    const Transfer& transfer = transfers_[id];
    if (transfer.bundle == no_bundle) {
      return {transfer.sent, 0};
    }
    const Time now = parts_.clock.now;
    return {now, transfer.target - bundles_[transfer.bundle].served_by(now)};
  }

  void cancel(std::uint32_t id) override {
    const std::uint32_t index = std::exchange(transfers_[id].bundle, no_bundle);
    std::vector<Target>& targets = bundles_[index].targets;
    std::erase(targets, Target(transfers_[id].target, id));
    std::ranges::make_heap(targets, std::greater<>());
    shrink(index);
  }

  void wake(std::uint32_t index) override {
    Bundle& bundle = bundles_[index];
    const Time now = parts_.clock.now;
    if (bundle.alarm != now) {
      return;
    }
    if (bundle.finish > now) {
      set_alarm(index);
      return;
    }
    bundle.alarm = Time::max();
    bundle.catch_up(now);
    while (!bundle.targets.empty() && bundle.targets.front().first <= bundle.served) {
      finish(bundle.targets.front().second, now);
      std::ranges::pop_heap(bundle.targets, std::greater<>());
      bundle.targets.pop_back();
    }
    shrink(index);
  }

  void decide() override {
    const Time now = parts_.clock.now;
    for (const FairShare::Flow index : shares_.solve()) {
      Bundle& bundle = bundles_[index];
      bundle.catch_up(now);
      bundle.rate = shares_.rate(index);
      if (bundle.rate == Rate()) {
        refuse(parts_.cluster.name, "a link leaves less than 1 B/s for each of its transfers",
               "check the unit of its bandwidth");
      }
      meter(bundle);
      bundle.finish = now + time_for(bundle.targets.front().first - bundle.served, bundle.rate);
      // A bundle that has slowed down keeps its early alarm, and sets the next one then.
      if (bundle.finish < bundle.alarm) {
        stale_alarms_ += bundle.alarm == Time::max() ? 0 : 1;
        set_alarm(index);
      }
    }
    drop_stale_alarms();
  }

  void change_links(std::span<const LinkId> links) override {
    std::ranges::for_each(links, [&](LinkId link) { shares_.renew_capacity(link); });
  }

  void suspend() override { shares_.suspend(); }
  void resume() override { shares_.resume(); }

  [[nodiscard]] SolverCounts solver_counts() const override {
    return {.component = shares_.component_solves(),
            .propagated = shares_.propagated_solves(),
            .bundled_transfers = bundled_transfers_};
  }

 private:
  static constexpr std::uint32_t no_bundle = 0xffff'ffff;
  using Target = std::pair<Work, std::uint32_t>;  ///< And its transfer.

  struct Transfer {
    Work target = 0;
    Time latency;
    Time sent;
    std::uint32_t bundle = no_bundle;  ///< Until its last byte has left.
    bool report_sent = false;
    bool is_part = false;
  };
  struct Bundle {
    Work served = 0;  ///< As of `settled`.
    Time settled;
    Rate rate;
    Rate limit;
    Rate metered;              ///< Of all its transfers, as the meter was last told.
    Time finish;               ///< Of its first transfer.
    Time alarm = Time::max();  ///< Its one wake event that counts; never after `finish`.
    RouteId route;
    std::uint64_t hash = 0;
    bool is_listed = false;       ///< In by_hash_.
    std::vector<Target> targets;  ///< A heap, lowest first.

    [[nodiscard]] Work served_by(Time now) const {
      return served + Work{rate.count()} * (now - settled).count();
    }
    void catch_up(Time now) {
      served = served_by(now);
      settled = now;
    }
  };

  [[nodiscard]] bool same_links(RouteId a, RouteId b) const {
    const RouteTable& routes = parts_.routes;
    return a == b ||
           (std::ranges::equal(routes.links(a), routes.links(b)) &&
            std::ranges::equal(routes.weights(routes.links(a)), routes.weights(routes.links(b))));
  }

  /// A new bundle is counted by the solver as one transfer.
  std::uint32_t bundle_for(RouteId route, Rate limit) {
    auto hash = static_cast<std::uint64_t>(limit.count());
    for (const LinkId link : parts_.routes.links(route)) {
      hash = hash * 0x9e37'79b9'7f4a'7c15 + link.index();
    }
    hash = mix_bits(hash);
    const auto known = by_hash_.find(hash);
    if (known != by_hash_.end() && bundles_[known->second].limit == limit &&
        same_links(bundles_[known->second].route, route)) {
      return known->second;
    }
    const std::uint32_t index = bundles_.acquire();
    Bundle& bundle = bundles_[index];
    bundle = {.limit = limit, .route = route, .hash = hash, .targets = std::move(bundle.targets)};
    bundle.is_listed = bundles_flows_ && by_hash_.emplace(hash, index).second;
    const auto links = parts_.routes.contended_links(route);
    shares_.add(index, links, parts_.routes.weights(links), limit);
    return index;
  }

  /// Some of its transfers have gone.
  void shrink(std::uint32_t index) {
    Bundle& bundle = bundles_[index];
    shares_.set_transfers(index, std::ssize(bundle.targets));
    if (bundle.targets.empty()) {
      meter(bundle);
      bundle.alarm = Time::max();
      if (bundle.is_listed) {
        by_hash_.erase(bundle.hash);
      }
      bundles_.release(index);
    }
  }

  void finish(std::uint32_t id, Time sent) {
    Transfer& transfer = transfers_[id];
    transfer.bundle = no_bundle;
    transfer.sent = sent;
    if (transfer.is_part) {
      parts_.clock.schedule(sent, EventKind::network_wake, id + part_sent_wake);
      return;
    }
    if (transfer.report_sent) {
      parts_.clock.schedule(sent, EventKind::transfer_sent, id);
    }
    parts_.clock.schedule(sent + transfer.latency, EventKind::transfer_arrived, id);
  }

  void set_alarm(std::uint32_t index) {
    bundles_[index].alarm = bundles_[index].finish;
    parts_.clock.schedule(bundles_[index].alarm, EventKind::network_wake, index);
  }

  void meter(Bundle& bundle) {
    if (!parts_.meter.enabled()) {
      return;
    }
    const Rate total = bundle.rate * std::ssize(bundle.targets);
    const Rate added = total - std::exchange(bundle.metered, total);
    const auto links = parts_.routes.links(bundle.route);
    const auto weights = parts_.routes.weights(links);
    for (std::size_t hop = 0; hop < links.size(); ++hop) {
      parts_.meter.change(parts_.clock.now, links.subspan(hop, 1),
                          added * (weights.empty() ? 1 : weights[hop]));
    }
  }

  /// Dense traffic supersedes alarms faster than time passes them.
  void drop_stale_alarms() {
    constexpr std::size_t worth_a_sweep = 1 << 16;
    if (stale_alarms_ > worth_a_sweep && 2 * stale_alarms_ > parts_.clock.queue.size()) {
      parts_.clock.queue.remove_if([&](const Event& event) {
        return event.kind == EventKind::network_wake && event.subject < part_sent_wake &&
               bundles_[event.subject].alarm != event.time;
      });
      stale_alarms_ = 0;
    }
  }

  NetworkParts parts_;
  FairShare shares_;
  bool bundles_flows_;
  std::vector<Transfer> transfers_;
  Pool<Bundle> bundles_;
  /// Of two bundles with one hash only the first is listed, which costs speed alone.
  tsl::robin_map<std::uint64_t, std::uint32_t> by_hash_;
  std::size_t stale_alarms_ = 0;
  std::uint64_t bundled_transfers_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_flow_network(const NetworkParts& parts, NetworkShortcuts shortcuts) {
  return interruptible(parts, std::make_unique<FlowNetwork>(parts, shortcuts));
}

}  // namespace rankcast
