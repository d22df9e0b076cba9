#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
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
                .steady_rate = request.steady_rate,
                .report_sent = request.report_sent,
                .is_part = request.is_part};
    if (progress.remaining == 0) {
      finish(request.id, progress.time);
      return;
    }
    transfer.bundle = bundle_for(request.route, request.allowance.rate_limit);
    Bundle& bundle = bundles_[transfer.bundle];
    if (bundle.targets.empty()) {
      bundle.served = 0;
      bundle.settled = parts_.clock.now;
    }
    bundle.catch_up(parts_.clock.now);
    bundle.steady_transfers += request.steady_rate == Rate() ? 0 : 1;
    transfer.target = bundle.served + progress.remaining;
    // Equal transfers come in the order of their targets, and then this moves nothing.
    bundle.targets.push_back({transfer.target, request.id});
    if (bundle.targets.size() > 1) {
      std::ranges::push_heap(bundle.targets, std::greater(), &Target::work);
      ++bundled_transfers_;
    }
    mark_edited(transfer.bundle);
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
    bundles_[index].steady_transfers -= transfers_[id].steady_rate == Rate() ? 0 : 1;
    std::vector<Target>& targets = bundles_[index].targets;
    std::erase_if(targets, [id](const Target& target) { return target.transfer == id; });
    std::ranges::make_heap(targets, std::greater(), &Target::work);
    if (targets.empty()) {
      bundles_[index].alarm = Time::max();
    }
    mark_edited(index);
  }

  [[nodiscard]] Rate rate_of(std::uint32_t id) const override {
    return transfers_[id].bundle == no_bundle ? Rate() : bundles_[transfers_[id].bundle].rate;
  }

  std::vector<std::uint32_t> take_unsteady_transfers() override {
    return std::exchange(unsteady_, {});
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
    std::vector<Target>& targets = bundle.targets;
    const auto has_left = [&](const Target& target) { return target.work <= bundle.served; };
    if (has_left(targets.back()) && std::ranges::all_of(targets, has_left)) {
      std::ranges::for_each(targets, [&](const Target& target) { finish(target.transfer, now); });
      targets.clear();
    }
    while (!targets.empty() && has_left(targets.front())) {
      finish(targets.front().transfer, now);
      std::ranges::pop_heap(targets, std::greater(), &Target::work);
      targets.pop_back();
    }
    mark_edited(index);
  }

  void decide() override {
    tell_solver();
    for (const FairShare::Flow index : shares_.solve()) {
      Bundle& bundle = bundles_[index];
      bundle.catch_up(parts_.clock.now);
      bundle.rate = shares_.rate(index);
      if (bundle.rate == Rate()) {
        refuse(parts_.cluster.name, "a link leaves less than 1 B/s for each of its transfers",
               "check the unit of its bandwidth");
      }
      if (!bundle.is_edited) {
        foresee_finish(index);
      }
    }
    for (const std::uint32_t index : edited_) {
      bundles_[index].is_edited = false;
      foresee_finish(index);
    }
    edited_.clear();
    drop_stale_alarms();
  }

  void change_links(std::span<const LinkId> links) override {
    tell_solver();
    std::ranges::for_each(links, [&](LinkId link) { shares_.renew_capacity(link); });
  }

  void suspend() override {
    tell_solver();
    shares_.suspend();
    for (const std::uint32_t index : edited_) {
      bundles_[index].is_edited = false;
    }
    suspended_ = std::exchange(edited_, {});
  }
  void resume() override {
    shares_.resume();
    std::ranges::for_each(suspended_, [&](std::uint32_t index) { mark_edited(index); });
  }

  [[nodiscard]] SolverCounts solver_counts() const override {
    return {.component = shares_.component_solves(),
            .propagated = shares_.propagated_solves(),
            .bundled_transfers = bundled_transfers_};
  }

 private:
  static constexpr std::uint32_t no_bundle = 0xffff'ffff;

  struct Target {
    Work work = 0;
    std::uint32_t transfer = 0;
  };
  struct Transfer {
    Work target = 0;
    Time latency;
    Time sent;
    Rate steady_rate;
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
    std::uint32_t next = no_bundle;  ///< With the same links.
    std::uint32_t steady_transfers = 0;
    bool is_edited = false;       ///< In edited_.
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

  std::uint32_t add_bundle(RouteId route) {
    bundles_.push_back({.route = route});
    const auto links = parts_.routes.contended_links(route);
    return shares_.add(links, parts_.routes.weights(links));
  }

  /// Of the list of bundles with the route's links.
  std::uint32_t first_bundle_of(RouteId route) {
    if (route.index() >= first_bundles_.size()) {
      first_bundles_.resize(route.index() + 1, no_bundle);
    }
    std::uint32_t& first = first_bundles_[route.index()];
    if (first == no_bundle) {
      std::uint64_t hash = 0;
      for (const LinkId link : parts_.routes.links(route)) {
        hash = hash * 0x9e37'79b9'7f4a'7c15 + link.index();
      }
      const auto [known, is_new] = by_hash_.try_emplace(mix_bits(hash), bundles_.size());
      first = !is_new && same_links(bundles_[known->second].route, route) ? known->second
                                                                          : add_bundle(route);
    }
    return first;
  }

  std::uint32_t bundle_for(RouteId route, Rate limit) {
    std::uint32_t idle = no_bundle;
    std::uint32_t last = no_bundle;
    for (std::uint32_t index = first_bundle_of(route); index != no_bundle;
         index = bundles_[index].next) {
      const Bundle& bundle = bundles_[last = index];
      if (bundle.limit == limit && (bundles_flows_ || bundle.targets.empty())) {
        return index;
      }
      idle = bundle.targets.empty() && !shares_.has_transfers(index) ? index : idle;
    }
    if (idle == no_bundle) {
      idle = add_bundle(route);
      bundles_[last].next = idle;
    }
    bundles_[idle].limit = limit;
    return idle;
  }

  void mark_edited(std::uint32_t index) {
    if (!std::exchange(bundles_[index].is_edited, true)) {
      edited_.push_back(index);
    }
  }

  /// It hears only the net change, which is none where one transfer follows another.
  void tell_solver() {
    for (const std::uint32_t index : edited_) {
      shares_.set_transfers(index, std::ssize(bundles_[index].targets), bundles_[index].limit);
    }
  }

  void foresee_finish(std::uint32_t index) {
    Bundle& bundle = bundles_[index];
    meter(bundle);
    if (bundle.targets.empty()) {
      return;
    }
    if (bundle.steady_transfers > 0) [[unlikely]] {
      note_unsteady_transfers(bundle);
    }
    const Work remaining = bundle.targets.front().work - bundle.served;
    bundle.finish = bundle.settled + time_for(remaining, bundle.rate);
    // A bundle that has slowed down keeps its early alarm, and sets the next one then.
    if (bundle.finish < bundle.alarm) {
      stale_alarms_ += bundle.alarm == Time::max() ? 0 : 1;
      set_alarm(index);
    }
  }

  void note_unsteady_transfers(const Bundle& bundle) {
    for (const Target& target : bundle.targets) {
      if (const Rate steady = transfers_[target.transfer].steady_rate;
          steady != Rate() && steady != bundle.rate) {
        unsteady_.push_back(target.transfer);
      }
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
  std::vector<Bundle> bundles_;               ///< By the solver's flow. An idle one is used again.
  std::vector<std::uint32_t> first_bundles_;  ///< By route.
  /// Of two routes with one hash only the first is listed, which costs speed alone.
  tsl::robin_map<std::uint64_t, std::uint32_t> by_hash_;
  std::vector<std::uint32_t>
      edited_;  ///< The bundles whose transfers have changed in this instant.
  std::vector<std::uint32_t> suspended_;
  std::vector<std::uint32_t> unsteady_;
  std::size_t stale_alarms_ = 0;
  std::uint64_t bundled_transfers_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_flow_network(const NetworkParts& parts, NetworkShortcuts shortcuts) {
  return interruptible(parts, std::make_unique<FlowNetwork>(parts, shortcuts));
}

}  // namespace rankcast
