#include "compat/astra/flaws.h"

#include <fmt/core.h>

namespace rankcast::astra {
namespace {

std::string_view describe(Flaw flaw) {
  switch (flaw) {
    case Flaw::no_link_sharing:
      return "has no link sharing without --congestion-aware";
    case Flaw::store_and_forward:
      return "stores and forwards whole messages, so each hop costs their full time again";
    case Flaw::lowest_dimension_only:
      return "lets a message that crosses several dimensions pay for the lowest one only";
    case Flaw::one_communication_slot:
      return "runs one collective, send or memory access at a time on each rank";
    case Flaw::free_broadcast:
      return "does not simulate a broadcast, which is free unless the trace recorded its time";
    case Flaw::free_compute:
      return "gives 1 ns to compute that has FLOPs but no duration, unless roofline-enabled is 1";
    case Flaw::plan_ignores_size:
      return "lets a custom plan ignore the size of its collective, and pay no endpoint or "
             "reduction time";
    case Flaw::inflated_chunks:
      return "pads a collective to whole chunks of at least one byte for each rank";
    case Flaw::serial_alltoall:
      return "runs a ring all-to-all as n(n-1)/2 steps in one direction";
    case Flaw::single_tree:
      return "runs doubleBinaryTree as an all-reduce of whole chunks, each on one tree, whatever "
             "the collective";
    case Flaw::halved_reductions:
      return "charges halvingDoubling for less than half of its reductions";
    case Flaw::flat_subgroup:
      return "runs a subgroup of a network with several dimensions as one flat ring";
    case Flaw::subgroup_delay:
      return "ignores endpoint-delay in subgroups";
    case Flaw::subgroup_reductions:
      return "charges reductions on the gathering half of a direct all-reduce in a subgroup";
    case Flaw::connection_per_message:
      return "opens a new connection for each message, and ends a receive only when its last ACK "
             "is back";
    case Flaw::no_congestion_control:
      return "runs no congestion control unless CC_MODE is 1, 3, 7, 8 or 10";
    case Flaw::slow_recovery:
      return "lets DCQCN cut a rate far more often than it raises it, which leaves links idle";
    case Flaw::rounded_packet_times:
      return "rounds the time of each packet to nanoseconds, which changes the speed of links";
  }
  return "";
}

}  // namespace

void Flaws::add(Flaw flaw, std::string_view example) {
  if (!has(flaw)) {
    found_.set(static_cast<std::size_t>(flaw));
    warnings_.add(fmt::format("ASTRA-sim {} ({}). That is reproduced here; to avoid it, use: {}{}",
                              describe(flaw), example, run_command_,
                              flaw == Flaw::serial_alltoall ? " --algorithm auto" : ""));
  }
}

}  // namespace rankcast::astra
