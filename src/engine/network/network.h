#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cluster/changing_cluster.h"
#include "engine/contract/observer.h"
#include "engine/contract/rules.h"
#include "engine/event/clock.h"
#include "engine/network/crossing.h"
#include "engine/network/link_meter.h"
#include "engine/network/route_table.h"

namespace rankcast {

/// Orders the messages that reach a store-forward link at one instant.
struct TransferOrder {
  Rank sender;
  GroupId group;  ///< Not valid for a trace's send, which therefore sorts last.
  std::uint32_t operation = 0;
  bool pulled = false;  ///< Started by a lane of another member than the sender.
  std::uint32_t lane = 0;
  std::uint32_t sequence = 0;

  friend auto operator<=>(const TransferOrder&, const TransferOrder&) = default;
};

struct TransferRequest {
  std::uint32_t id = 0;  ///< Dense, and unique among the transfers in flight.
  RouteId route;
  std::uint32_t channel = 0;  ///< A pair of ranks keeps a connection for each group and channel.
  Bytes bytes;
  Allowance allowance;
  TransferOrder order;
  bool report_sent = false;
  /// One model hands another a part of a transfer. The only answer is then a network_wake when
  /// the last byte has left, whose subject is the id plus part_sent_wake.
  bool is_part = false;
  Rate steady_rate;  ///< Unless it is zero, any other rate makes the transfer *unsteady*.
};

inline constexpr std::uint32_t part_sent_wake = 1U << 31;

/// At `time` a transfer has `remaining` to go. With nothing to go, its last byte leaves at `time`.
struct TransferProgress {
  Time time;
  Work remaining = 0;
};

struct SolverCounts {
  std::uint64_t component = 0;
  std::uint64_t propagated = 0;
  std::uint64_t bundled_transfers = 0;
};

/// A transfer whose route has lost a link, and which a model has therefore let go of.
struct StrandedTransfer {
  TransferRequest request;
  Work remaining = 0;
};

/// The state of links that change during a run.
struct LinkChanges {
  ChangingCluster cluster;
  /// A model adds to this at any time before it decides. Each comes back through Network::restart,
  /// at the end of the instant or when a link returns.
  std::vector<StrandedTransfer> stranded;
};

/// What a network model works with. All of it must outlive the model.
struct NetworkParts {
  const Cluster& cluster;  ///< Its links have their present bandwidths.
  RouteTable& routes;
  Clock& clock;
  LinkMeter& meter;
  PacketRecord* packet_record = nullptr;
  LinkChanges* changes = nullptr;  ///< Null if no link ever changes.
};

/// The fast paths that lie inside a network model.
struct NetworkShortcuts {
  bool propagate_rates = true;
  bool batch_packets = true;
  bool reuse_packets = true;
  bool bundle_flows = true;
  bool packet_trains = true;
};

/// A network model. It answers a request with a transfer_arrived event and, if asked, a
/// transfer_sent event, whose subject is the request's id.
class Network {
 public:
  virtual ~Network() = default;

  virtual void start(const TransferRequest& request) = 0;
  /// Handles one of its own network_wake events.
  virtual void wake(std::uint32_t /*id*/) {}
  /// Closes the instant. It schedules nothing for the same instant.
  virtual void decide() {}

  /// These links have just changed, at the end of an instant and before decide().
  virtual void change_links(std::span<const LinkId> /*links*/) {}
  /// Takes a stranded transfer back, on a route that has no withdrawn link.
  virtual void restart(const StrandedTransfer& transfer) { start(transfer.request); }

  /// Whether a model that is not replayable leaves these links to the flow model, whose promises
  /// then hold for traffic that stays on them.
  [[nodiscard]] virtual bool leaves_to_flows(std::span<const LinkId> /*links*/) const {
    return false;
  }

  /// Between these two the clock may be set to another time, to run transfers on links that no
  /// other transfer uses. What awaits decide() is set aside meanwhile.
  virtual void suspend() {}
  virtual void resume() {}
  /// Erases what a trial run has left on these links, which are idle.
  virtual void reset_links(std::span<const LinkId> /*links*/) {}

  // For a model whose transfers can be handed over (NetworkCapabilities::hands_over).
  /// Takes over a transfer that has begun. If it has work remaining, its time is now.
  virtual void proceed(const TransferRequest& /*request*/, TransferProgress /*progress*/) {}
  /// Of a transfer that has not arrived.
  [[nodiscard]] virtual TransferProgress progress(std::uint32_t /*id*/) const { return {}; }
  /// Withdraws a transfer that has work remaining. No event follows.
  virtual void cancel(std::uint32_t /*id*/) {}
  /// As last decided for its route, which is only a guess if it began in this instant. Zero once
  /// its last byte has left.
  [[nodiscard]] virtual Rate rate_of(std::uint32_t /*id*/) const { return {}; }
  /// Those that decide() has found since the last call. One may be named twice.
  virtual std::vector<std::uint32_t> take_unsteady_transfers() { return {}; }

  [[nodiscard]] virtual SolverCounts solver_counts() const { return {}; }
};

std::unique_ptr<Network> make_network(const NetworkParts& parts, const Rules& rules,
                                      NetworkShortcuts shortcuts);

}  // namespace rankcast
