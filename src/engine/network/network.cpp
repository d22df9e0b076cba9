#include "engine/network/network.h"

#include "engine/network/models.h"

namespace rankcast {

std::unique_ptr<Network> make_network(const NetworkParts& parts, const Rules& rules,
                                      NetworkShortcuts shortcuts) {
  switch (rules.network) {
    case NetworkModel::ideal:
      return make_ideal_network(parts, rules.whole_nanoseconds);
    case NetworkModel::store_forward:
      return make_store_forward_network(parts, rules.whole_nanoseconds);
    case NetworkModel::packet:
      return make_packet_network(parts, shortcuts, rules.skips_steady_states);
    case NetworkModel::flow:
      break;
  }
  return make_flow_network(parts, shortcuts);
}

}  // namespace rankcast
