#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/collective.h"
#include "base/error.h"

namespace rankcast::astra {

enum class Algorithm : std::uint8_t { ring, direct, halving_doubling, double_binary_tree };

/// One entry of an "...-implementation" list.
struct Implementation {
  Algorithm algorithm = Algorithm::ring;
  std::uint32_t window = 0;  ///< Of `direct`: the messages under way at once; 0 for no limit.
  bool spans_all = false;    ///< oneRing and its kin: all ranks, whatever the dimensions.

  friend bool operator==(const Implementation&, const Implementation&) = default;
};

/// How one kind of collective runs. Both fields are empty if the file does not say.
struct CollectiveSetting {
  std::vector<Implementation> by_dimension;
  std::string custom_plan;  ///< The prefix of a Chakra plan, which beats by_dimension.
  std::string place;        ///< Of the list in the file, for messages.
};

/// ASTRA-sim's system.json. Figures keep the file's units, since its rounding depends on them.
struct System {
  std::string path;
  std::map<Collective, CollectiveSetting> collectives;
  std::map<std::uint64_t, std::string> custom_plan_of_node;  ///< By node id; beats `collectives`.

  std::uint32_t splits = 1;
  std::uint32_t active_chunks = 1;
  bool local_bandwidth_aware = false;
  std::optional<std::int64_t> endpoint_delay_ns;
  double memory_gb_per_second = 0;  ///< 10^9 bytes; 0 if absent.
  double peak_teraflops = 0;        ///< 0 if absent.

  bool roofline = false;
  bool replay_only = false;
  bool trace = false;
  bool track_memory = false;
  std::string memory_trace_prefix = "local_mem_trace";
};

/// Paths of plans are resolved from the working folder, or else from the file's own.
System read_system(const std::string& path, Warnings& warnings);

/// Refuses a list of implementations that does not cover exactly this many dimensions.
void check_dimensions(const CollectiveSetting& setting, std::size_t dimensions);

}  // namespace rankcast::astra
