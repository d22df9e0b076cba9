#pragma once

#include <cstdint>
#include <vector>

#include "plan/lang/blocks.h"

namespace rankcast::lang {

/// One instruction: the receive of a transfer, the send of one, or both fused.
struct Action {
  std::int32_t received = none;  ///< Or a local transfer.
  std::int32_t sent = none;

  [[nodiscard]] End first_end() const {
    return received != none ? End{received, true} : End{sent, false};
  }
};

/// One complete run, in which messages arrive in order and no connection holds more than `depth`.
/// Blocks that keep its order therefore cannot deadlock, as long as a send is one message.
std::vector<Action> order_actions(const std::vector<Transfer>& transfers, const Seating& seating,
                                  std::uint32_t depth);

}  // namespace rankcast::lang
