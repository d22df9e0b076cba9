#include <mutex>

#include "base/io/file_guard.h"
#include "base/text.h"
#include "cluster/load/load_cluster.h"
#include "rankcast/inputs.h"

namespace rankcast {

struct ClusterHandle::State {
  std::string spec;
  bool fixed = false;  ///< Given as a finished cluster, which cannot grow.
  bool is_default = false;
  std::mutex mutex;
  Built latest;
  RankDemand latest_demand;
  std::shared_ptr<const InputFiles> files;
};

ClusterHandle::ClusterHandle(std::string spec) : state_(std::make_shared<State>()) {
  state_->is_default = spec.empty();
  state_->spec = spec.empty() ? std::string(default_cluster) : std::move(spec);
}

ClusterHandle::ClusterHandle(Cluster&& cluster, std::vector<std::string> warnings)
    : ClusterHandle(cluster.name) {
  state_->fixed = true;
  state_->is_default = false;
  state_->latest = {std::make_shared<const Cluster>(std::move(cluster)), std::move(warnings)};
}

const std::string& ClusterHandle::spec() const { return state_->spec; }

bool ClusterHandle::is_default() const { return state_->is_default; }

ClusterHandle::Built ClusterHandle::build(std::uint32_t ranks) const {
  return build(RankDemand(ranks));
}

ClusterHandle::Built ClusterHandle::build(const RankDemand& demand) const {
  const std::uint32_t ranks = demand.count;
  const std::lock_guard lock(state_->mutex);
  Built& latest = state_->latest;
  if (state_->fixed && latest.cluster->gpus.size() < ranks) {
    refuse(spec(),
           counted(ranks, "rank") + " do not fit on " + counted(latest.cluster->gpus.size(), "GPU"),
           "use a larger cluster");
  }
  if (!state_->fixed && (!latest.cluster || state_->latest_demand != demand)) {
    const FileGuard guard;
    Warnings warnings;
    latest.cluster =
        std::make_shared<const Cluster>(load_cluster({.spec = spec(), .ranks = demand}, warnings));
    latest.warnings = warnings.messages();
    state_->latest_demand = demand;
    state_->files = guard.inputs();
  }
  note_inputs(state_->files);
  return latest;
}

}  // namespace rankcast
