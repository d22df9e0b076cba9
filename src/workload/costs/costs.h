#pragma once

#include <vector>

#include "base/error.h"
#include "cluster/cluster.h"
#include "workload/costs/rank_program.h"
#include "workload/workload.h"

namespace rankcast {

struct CostOptions {
  GpuModel gpu;
  bool prefer_roofline = false;  ///< For GPU nodes that have both FLOPs and a recorded time.
  double compute_scale = 1;
  double host_scale = 1;  ///< Multiplies the cost of each CPU compute node.
  bool replay = false;
  double comm_scale = 1;  ///< Multiplies each replayed time.
  bool has_remote_memory = false;
};

double flops_of(const Gemm& gemm);
/// Each operand is read once, and the product written once.
double bytes_of(const Gemm& gemm);

/// What the jitter multiplies a GPU compute node by, for files that must hold the product.
double jitter_factor(const Jitter& jitter, Rank rank, std::uint64_t node_id);

RankProgram rank_program_of(const Workload& workload, Rank rank,
                            std::shared_ptr<const std::vector<Time>> costs, double compute_scale);

/// One rank program for each rank, in rank order. Ranks that share a program and its figures share
/// their costs. The cluster must have a GPU for each rank.
std::vector<RankProgram> make_rank_programs(const Workload& workload, const Cluster& cluster,
                                            const CostOptions& options, Warnings& warnings);

}  // namespace rankcast
