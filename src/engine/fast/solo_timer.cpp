#include "engine/fast/solo_timer.h"

#include <map>

#include "engine/fast/collective_runner.h"

namespace rankcast {

struct SoloTimer::State {
  State(const Cluster& cluster, const EngineOptions& options)
      : context(cluster, nobody, options), bindings(context), runner(context) {}

  Observer nobody;
  engine::Context context;
  engine::Bindings bindings;
  engine::CollectiveRunner runner;
  std::map<const engine::TimingCache*, std::vector<Time>> ends;
};

SoloTimer::SoloTimer(const Cluster& cluster, const EngineOptions& options)
    : state_(std::make_unique<State>(cluster, options)) {}

SoloTimer::~SoloTimer() = default;

Router& SoloTimer::router() { return state_->context.router; }

SoloTimes SoloTimer::time(GroupId id, const Group& group,
                          const std::shared_ptr<const plan::Schedule>& schedule) {
  const engine::Binding& binding = state_->bindings.bind(id, group, schedule);
  const auto [entry, is_new] = state_->ends.try_emplace(binding.timing);
  if (is_new) {
    entry->second = state_->runner.ending_of({&binding, &group, id}).by_member();
  }
  return {entry->second, binding.footprint->links, binding.loads, binding.changing_links, &binding};
}

}  // namespace rankcast
