#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/fast/collective_runner.h"

namespace rankcast::engine {

/// Takes the engine through the changes of the cluster's links. Before each one it ends every
/// prediction that assumed the old state, and afterwards it finds routes for stranded transfers.
class LinkChanger {
 public:
  /// Makes the changes of time zero.
  LinkChanger(Context& context, CollectiveRunner& runner, Bindings& bindings);

  /// To be called when nothing else is left to do at this instant, before the network decides.
  /// Returns whether routes have changed.
  bool close_instant();
  /// Releases the links of the transfer's detour, if it has one.
  void note_arrival(std::uint32_t transfer);

 private:
  /// Returns whether routes have changed.
  bool change_links();
  void await_next_change();
  bool try_to_restart(StrandedTransfer transfer);
  [[nodiscard]] Route route_of(const StrandedTransfer& transfer) const;

  Context& context_;
  CollectiveRunner& runner_;
  Bindings& bindings_;
  std::vector<StrandedTransfer> waiting_;     ///< Those that have no route until a link returns.
  std::map<std::uint32_t, RouteId> detours_;  ///< By transfer.
};

}  // namespace rankcast::engine
