#pragma once

#include <string_view>

#include "cluster/library_model.h"

namespace rankcast {

/// One measurable figure of a LibraryModel.
struct LibraryFigure {
  std::string_view section;  ///< Of a cluster file's `library`; empty for its top level.
  std::string_view key;
  std::string_view meaning;
  // The range in which real systems lie: microseconds, GB/s or a plain ratio.
  double least = 0;
  double most = 1;
  bool of_network = false;  ///< It has no effect on one node.
};

/// Calls `visit(figure, value)` for each, section by section. A value is a Time, Rate or double.
template <typename Visit>
void visit_library_figures(LibraryModel& model, const Visit& visit) {
  visit({"", "host_issue", "the host's time to issue one GPU's call", 0, 30}, model.host_issue);
  visit({"", "ramp", "by which blocks drift apart over 1 MiB", 0, 15}, model.ramp);
  visit({"", "handover", "when a block waits for another", 0.2, 5}, model.handover);
  visit({"", "fence", "for each slice that is sent under Simple", 0.5, 10}, model.fence);
  visit({"", "sum_term", "each further term of a sum, in receives", 0.15, 1}, model.sum_term);
  const auto protocol = [&](std::string_view name, ProtocolCosts& costs) {
    visit({name, "startup", "once for each call", 0, 30}, costs.startup);
    visit({name, "send_rate", "of one block", 1, 100}, costs.send_rate);
    visit({name, "receive_rate", "of one block", 1, 100}, costs.receive_rate);
    visit({name, "slice", "for each slice that a block handles", 0.2, 10}, costs.slice);
    visit({name, "node_hop", "added to a route inside a node", 0, 10}, costs.node_hop);
    visit({name, "network_hop", "added to a route between nodes", 0, 200, true}, costs.network_hop);
    visit({name, "proxy", "for each slice that leaves a node", 0.2, 20, true}, costs.proxy);
  };
  protocol("ll", model.ll);
  protocol("ll128", model.ll128);
  protocol("simple", model.simple);
  visit({"p2p", "startup", "once for each call", 0, 30}, model.stream_startup);
  visit({"p2p", "slice", "for each Simple slice inside a node", 0.5, 20}, model.stream_slice);
  visit({"p2p", "network_slice", "the same between nodes", 0.5, 20, true},
        model.stream_network_slice);
  visit({"p2p", "network_efficiency", "of a NIC, in these small slices", 0.3, 1, true},
        model.stream_efficiency);
  visit({"nvls", "startup", "once for a call that uses the switch", 0, 100}, model.switch_startup);
  visit({"nvls", "node_efficiency", "of a link, in a sum or copy by the switch", 0.3, 1},
        model.switch_efficiency);
  visit({"nvls", "mixed_efficiency", "of that, if the blocks also serve connections", 0.5, 1, true},
        model.mixed_efficiency);
  visit({"one_sided", "connection_setup", "the part of the launch that it skips", 0, 10},
        model.connection_setup);
  visit({"one_sided", "round_trip", "of a block's loads from another GPU", 0.5, 5},
        model.round_trip);
  visit({"one_sided", "read_efficiency", "of a link, in loads", 0.3, 1}, model.read_efficiency);
  visit({"one_sided", "fence", "before a signal that orders memory", 0.5, 20}, model.signal_fence);
}

}  // namespace rankcast
