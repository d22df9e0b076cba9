#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/ids.h"
#include "base/units.h"
#include "cluster/cluster.h"
#include "cluster/speed_history.h"

namespace rankcast {

/// A link's state from `time` on.
struct LinkStep {
  Time time;
  Rate bandwidth;             ///< Zero if nothing gets through.
  bool is_withdrawn = false;  ///< It has failed, and routes avoid it.

  friend auto operator<=>(const LinkStep&, const LinkStep&) = default;
};

/// In the order of time, with each step unlike the state before it. The state before the first is
/// the link's own bandwidth.
using LinkHistory = std::vector<LinkStep>;

/// What happens to a cluster during a run.
class Changes {
 public:
  /// Returns the number for Link::history, which is the same for equal histories.
  std::uint32_t add(LinkHistory history);
  [[nodiscard]] const LinkHistory& history_of(const Link& link) const {
    return histories_[link.history];
  }
  [[nodiscard]] LinkStep state_of(const Link& link, Time time) const;

  /// The first instant from `time` on at which the link is withdrawn, or Time::max().
  [[nodiscard]] Time withdrawal_of(const Link& link, Time time) const;
  /// When the link has carried `work` that it begins at `start`. Time::max() if it never has.
  [[nodiscard]] Time end_of_service(const Link& link, Time start, Work work) const;
  /// The time of the link's first step after `time`, or Time::max().
  [[nodiscard]] Time next_step_of(const Link& link, Time time) const;

  /// GPUs with equal histories share one.
  std::map<GpuId, std::shared_ptr<const SpeedHistory>> speeds;

 private:
  std::vector<LinkHistory> histories_{LinkHistory()};
  std::map<LinkHistory, std::uint32_t> numbers_{{LinkHistory(), 0}};
};

/// Appends a step unless it changes nothing. It replaces a step of the same time.
void append_step(LinkHistory& history, Rate first_bandwidth, LinkStep step);

/// Withdraws a link that is still down `delay` after it has failed, or at once at time zero.
LinkHistory with_withdrawals(const LinkHistory& history, Rate first_bandwidth, Time delay);

/// The ascending times of all steps of these links.
std::vector<Time> step_times(const Changes& changes, std::span<const Link> links);

/// Of cables that packets are sprayed over. Their bandwidths add up, but nothing gets through while
/// one has failed and is not withdrawn, since every transfer has packets on it.
LinkHistory pooled_history(const Changes& changes, std::span<const Link> cables);

/// The first time after the start at which a link or a GPU changes.
std::optional<Time> first_change(const Cluster& cluster);

bool has_changing_link(const Cluster& cluster, std::span<const LinkId> links);
bool has_changing_link(const Cluster& cluster);
bool is_ever_withdrawn(const Cluster& cluster, LinkId link);

}  // namespace rankcast
