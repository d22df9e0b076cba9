#include <vector>

#include "base/error.h"
#include "engine/network/fair_share/fair_share.h"
#include "engine/network/models.h"

namespace rankcast {
namespace {

std::vector<Rate> capacities_of(const Cluster& cluster) {
  std::vector<Rate> capacities;
  capacities.reserve(cluster.links.size());
  for (const Link& link : cluster.links) {
    capacities.push_back(link.bandwidth);
  }
  return capacities;
}

/// Transfers share links max-min fairly.
class FlowNetwork final : public Network {
 public:
  FlowNetwork(const NetworkParts& parts, bool propagate_rates)
      : parts_(parts), shares_(capacities_of(parts.cluster), propagate_rates) {}

  void start(const TransferRequest& request) override {
    const Time now = parts_.clock.now;
    const auto links = parts_.routes.contended_links(request.route);
    if (request.bytes == Bytes() || links.empty()) {
      answer(parts_, request, now, {Time(), parts_.routes.latency(request.route)});
      return;
    }
    if (request.id >= flows_.size()) {
      flows_.resize(request.id + 1);
    }
    flows_[request.id] = {
        .remaining = work_of(request.bytes), .request = request, .started = now, .settled = now};
    shares_.add(request.id, links);
  }

  void wake(std::uint32_t id) override {
    Flow& flow = flows_[id];
    const Time now = parts_.clock.now;
    if (flow.alarm != now) {
      return;
    }
    if (flow.finish > now) {
      set_alarm(flow);
      return;
    }
    flow.alarm = Time::max();
    shares_.remove(id);
    set_rate(flow, Rate());
    const Time sent = now - flow.started;
    answer(parts_, flow.request, flow.started,
           {sent, sent + parts_.routes.latency(flow.request.route)});
  }

  void decide() override {
    const Time now = parts_.clock.now;
    for (const FairShare::Flow id : shares_.solve()) {
      Flow& flow = flows_[id];
      flow.remaining -= Work{flow.rate.count()} * (now - flow.settled).count();
      flow.settled = now;
      set_rate(flow, shares_.rate(id));
      if (flow.rate == Rate()) {
        refuse(parts_.cluster.name, "a link leaves less than 1 B/s for each of its transfers",
               "check the unit of its bandwidth");
      }
      flow.finish = now + time_for(flow.remaining, flow.rate);
      // A flow that has slowed down keeps its early alarm, and sets the next one then.
      if (flow.finish < flow.alarm) {
        stale_alarms_ += flow.alarm == Time::max() ? 0 : 1;
        set_alarm(flow);
      }
    }
    drop_stale_alarms();
  }

  void suspend() override { shares_.suspend(); }
  void resume() override { shares_.resume(); }

  [[nodiscard]] SolverCounts solver_counts() const override {
    return {shares_.component_solves(), shares_.propagated_solves()};
  }

 private:
  struct Flow {
    Work remaining = 0;  ///< As of `settled`.
    TransferRequest request;
    Time started;
    Time settled;
    Time finish;
    Time alarm = Time::max();  ///< Its one wake event that counts; never after `finish`.
    Rate rate;
  };

  void set_alarm(Flow& flow) {
    flow.alarm = flow.finish;
    parts_.clock.schedule(flow.alarm, EventKind::network_wake, flow.request.id);
  }

  void set_rate(Flow& flow, Rate rate) {
    if (parts_.meter.enabled()) {
      parts_.meter.change(parts_.clock.now, parts_.routes.links(flow.request.route),
                          rate - flow.rate);
    }
    flow.rate = rate;
  }

  /// Dense traffic supersedes alarms faster than time passes them.
  void drop_stale_alarms() {
    constexpr std::size_t worth_a_sweep = 1 << 16;
    if (stale_alarms_ > worth_a_sweep && 2 * stale_alarms_ > parts_.clock.queue.size()) {
      parts_.clock.queue.remove_if([&](const Event& event) {
        return event.kind == EventKind::network_wake && flows_[event.subject].alarm != event.time;
      });
      stale_alarms_ = 0;
    }
  }

  NetworkParts parts_;
  FairShare shares_;
  std::vector<Flow> flows_;
  std::size_t stale_alarms_ = 0;
};

}  // namespace

std::unique_ptr<Network> make_flow_network(const NetworkParts& parts, bool propagate_rates) {
  return std::make_unique<FlowNetwork>(parts, propagate_rates);
}

}  // namespace rankcast
