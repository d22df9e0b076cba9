#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace rankcast::astra {

/// The ways in which ASTRA-sim's model departs from a real cluster.
enum class Flaw : std::uint8_t {
  no_link_sharing,
  store_and_forward,
  lowest_dimension_only,
  one_communication_slot,
  free_broadcast,
  free_compute,
  plan_ignores_size,
  inflated_chunks,
  serial_alltoall,
  single_tree,
  halved_reductions,
  flat_subgroup,
  subgroup_delay,
  subgroup_reductions,
  // Of the ns-3 back end.
  connection_per_message,
  no_congestion_control,
  slow_recovery,
  rounded_packet_times,
};

/// Gives one warning for each flaw that a result rests on.
class Flaws {
 public:
  /// `run_command` simulates the same inputs without the flaws. The warnings must outlive this.
  Flaws(std::string run_command, Warnings& warnings)
      : run_command_(std::move(run_command)), warnings_(warnings) {}

  [[nodiscard]] bool has(Flaw flaw) const { return found_[static_cast<std::size_t>(flaw)]; }
  /// `example` says where this run meets the flaw. Only the first is shown.
  void add(Flaw flaw, std::string_view example);

 private:
  std::string run_command_;
  Warnings& warnings_;
  std::bitset<32> found_;
};

}  // namespace rankcast::astra
