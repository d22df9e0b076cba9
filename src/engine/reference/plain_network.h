#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cluster/changing_cluster.h"
#include "engine/contract/rules.h"
#include "engine/reference/agenda.h"

namespace rankcast::reference {

struct Transfer {
  Route route;
  std::uint32_t channel = 0;
  Bytes bytes;
  Rate rate_limit = Rate::max();
  Time extra_latency;
  std::array<std::uint32_t, 6> order{};  ///< Among simultaneous store-forward arrivals.
  Action on_sent = [] {};
  Action on_arrival;
};

/// The three network models, with a full solve at every instant.
class PlainNetwork {
 public:
  PlainNetwork(ChangingCluster& changing, const Rules& rules, Agenda& agenda)
      : changing_(changing), cluster_(changing.present()), rules_(rules), agenda_(agenda) {}

  void start(Transfer transfer);
  /// Closes the instant, and returns when the next flow ends or link changes, or Time::max().
  Time decide();
  /// Moves the flows on to `time`, and puts the ends of those that are done on the agenda.
  void move_flows_until(Time time);

 private:
  struct Underway : Transfer {
    Time started;
    bool is_sent = false;
    Work remaining = 0;
    std::vector<LinkId> contended;
    Rate ceiling = Rate::max();
    Rate rate;
    std::size_t next_link = 0;
    /// Under `ideal`, until a change interrupts it: when it is sent, and when it arrives.
    std::optional<std::pair<Time, Time>> undisturbed;
  };

  void launch(Underway transfer);
  void change_links();
  void reroute();
  void sent_at(Underway& transfer, Time time);
  void arrives_at(const Underway& transfer, Time time);
  [[nodiscard]] std::span<const LinkId> next_links(const Underway& transfer) const;
  [[nodiscard]] Time link_time(const Underway& transfer, LinkId link, Time start,
                               bool with_latency) const;
  [[nodiscard]] Time withdrawal_for(const Underway& transfer, LinkId link) const;
  void forward(Underway transfer);
  void serve(Underway transfer);
  void share_links();

  ChangingCluster& changing_;
  const Cluster& cluster_;
  const Rules& rules_;
  Agenda& agenda_;
  std::list<Underway> flows_;
  std::list<Underway> queued_;
  std::list<Underway> stranded_;  ///< Their routes have lost a link.
  std::map<LinkId, Time> link_free_at_;
};

}  // namespace rankcast::reference
