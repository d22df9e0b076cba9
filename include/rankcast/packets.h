#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rankcast {

/// From handing a message to its NIC until it has arrived. The median and the 99th percentile are
/// rounded down by at most 0.1%.
struct MessageSpread {
  std::uint64_t count = 0;
  double min_ns = 0;
  double mean_ns = 0;
  double median_ns = 0;
  double p99_ns = 0;
  double max_ns = 0;
};

/// A port at which packets queued, or were lost.
struct CongestedPort {
  std::string port;  ///< "leaf0 -> spine1"
  std::int64_t peak_queue_bytes = 0;
  std::uint64_t marks = 0;
  std::uint64_t drops = 0;
  std::uint64_t trims = 0;
  std::uint64_t pauses_caused = 0;  ///< Of the ports that feed it, and of those behind them.
};

/// A port that priority flow control stopped.
struct PausedPort {
  std::string port;
  std::uint64_t pauses = 0;
  double paused_ns = 0;
  std::string cause;  ///< The congested port that most of that time goes back to.
};

/// What the packet model saw.
struct PacketTotals {
  std::string protocol;
  std::string congestion_control;
  std::uint64_t hops = 0;  ///< Crossings of a link by a packet or an ACK.
  std::uint64_t pauses = 0;
  std::uint64_t marks = 0;
  std::uint64_t drops = 0;
  std::uint64_t trims = 0;
  std::uint64_t resent = 0;
  std::uint64_t timeouts = 0;
  /// The time that skip_steady_states jumped over. The counts above leave it out.
  double skipped_ns = 0;
  MessageSpread message_times;
  std::vector<CongestedPort> congested_ports;  ///< At most 64, the worst first.
  std::vector<PausedPort> paused_ports;        ///< Likewise.
};

}  // namespace rankcast
