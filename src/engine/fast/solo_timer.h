#pragma once

#include <memory>
#include <span>

#include "cluster/router.h"
#include "engine/fast/engine.h"

namespace rankcast {

namespace engine {
struct Binding;
}

/// A collective that has its links to itself. The spans last as long as the timer.
struct SoloTimes {
  /// By member, from the common start. Groups with routes of equal shape share the span. Empty if
  /// the plan hangs, or a transfer outlasts its members.
  std::span<const Time> ends;
  std::span<const LinkId> contended_links;
  std::span<const LinkLoad> loads;
  std::span<const LinkId> changing_links;  ///< Of all its links, those that change during the run.
  const engine::Binding* binding = nullptr;
};

/// The engine's timing of undisturbed collectives, outside any run.
class SoloTimer {
 public:
  SoloTimer(const Cluster& cluster, const EngineOptions& options);
  ~SoloTimer();

  SoloTimes time(GroupId id, const Group& group,
                 const std::shared_ptr<const plan::Schedule>& schedule);
  /// It has found its way round the cluster by now, which another would have to do again.
  Router& router();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankcast
