#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/fast/communicators.h"
#include "engine/fast/messages.h"

namespace rankcast::engine {

/// Takes the engine through the changes of the cluster's links. Before each one it ends every
/// prediction that assumed the old state, and afterwards it finds routes for stranded transfers.
class LinkChanger {
 public:
  /// Makes the changes of time zero.
  LinkChanger(Context& context, CollectiveRunner& runner, Bindings& bindings, Messages& messages);

  /// To be called when nothing else is left to do at this instant, before the network decides.
  void close_instant();
  /// Releases the links of the transfer's detour, if it has one.
  void note_arrival(std::uint32_t transfer);

 private:
  void change_links();
  void await_next_change();
  bool try_to_restart(StrandedTransfer transfer);
  [[nodiscard]] Route route_of(const StrandedTransfer& transfer) const;

  Context& context_;
  CollectiveRunner& runner_;
  Bindings& bindings_;
  Messages& messages_;
  std::vector<StrandedTransfer> waiting_;     ///< Those that have no route until a link returns.
  std::map<std::uint32_t, RouteId> detours_;  ///< By transfer.
};

}  // namespace rankcast::engine
