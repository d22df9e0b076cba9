#pragma once

#include <memory>
#include <optional>

#include "base/error.h"
#include "cluster/cluster.h"
#include "plan/synthesis/sketch.h"
#include "rankcast/synthesis.h"

namespace rankcast {

/// What the options of a synthesis say about the cluster.
struct SynthesisSetting {
  ClusterHandle handle;
  /// The handle's cluster, in which the GPUs that take no part are no longer ranks.
  std::shared_ptr<const Cluster> cluster;
  std::optional<synthesis::Sketch> sketch;
  Bytes size;
};

/// Refuses a cluster whose ranks cannot all reach each other.
SynthesisSetting prepare_synthesis(const SynthesisOptions& options, Warnings& warnings);

}  // namespace rankcast
