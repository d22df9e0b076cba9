#pragma once

#include <cstdint>

namespace rankcast {

enum class NetworkModel : std::uint8_t { flow, ideal, store_forward, packet };

/// What a network model promises about itself. A fast path asks for the promises that it needs,
/// so a model that makes none is executed message by message.
struct NetworkCapabilities {
  /// A transfer that has its route to itself takes bytes / bottleneck + latency.
  bool cuts_through = false;
  /// A unicast transfer queues whole at each link in turn, in TransferOrder.
  bool stores_and_forwards = false;
  /// Transfers never affect each other.
  bool uncontended = false;
  /// Transfers never affect each other on a link that is marked never_full.
  bool skips_never_full_links = false;
  /// Transfers affect each other only on shared links, and an idle link remembers nothing. Such a
  /// model implements Network::suspend, resume and reset_links.
  bool replayable = false;
  /// A transfer is no more than its remaining work, which moves at its rate limit as long as its
  /// links can carry all their transfers at theirs. Such a model implements Network::proceed,
  /// progress and cancel.
  bool hands_over = false;
};

constexpr NetworkCapabilities capabilities_of(NetworkModel model) {
  switch (model) {
    case NetworkModel::flow:
      return {.cuts_through = true,
              .skips_never_full_links = true,
              .replayable = true,
              .hands_over = true};
    case NetworkModel::ideal:
      return {.cuts_through = true, .uncontended = true, .replayable = true};
    case NetworkModel::store_forward:
      return {.stores_and_forwards = true, .replayable = true};
    case NetworkModel::packet:
      break;
  }
  return {};
}

}  // namespace rankcast
