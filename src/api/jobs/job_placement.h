#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/rank_demand.h"

namespace rankcast {

/// The GPUs that a job asks for.
struct GpuRequest {
  enum class Rule : std::uint8_t { packed, spread, random, listed };

  Rule rule = Rule::packed;
  std::vector<GpuId> gpus;  ///< By rank, if they are listed.
  RankDemand demand;
  std::string job;  ///< Its name and its place are for errors.
  std::string place;
};

/// Reads the text of Job::gpus.
GpuRequest read_gpu_request(std::string_view text, const std::string& place);

/// Returns each job's GPUs. Those with lists are served first, and the others in order.
std::vector<std::vector<GpuId>> place_jobs(std::span<const GpuRequest> requests,
                                           const Cluster& cluster, std::uint64_t seed);

}  // namespace rankcast
