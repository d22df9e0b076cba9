#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/fast/changes/link_changer.h"

namespace rankcast::engine {

/// Owns the clock, the network and the collectives that are running, and takes them through the
/// rounds of each instant (docs/model.md). A derived class runs the ranks.
class EventLoop {
 public:
  EventLoop(const Cluster& cluster, Observer& observer, EngineOptions options);
  virtual ~EventLoop() = default;

  /// Handles everything up to and including `limit`.
  void run_until(Time limit);
  [[nodiscard]] WorkCounters counters() const;

 protected:
  /// For the end of a run in which all nodes have finished.
  void assert_idle() const;

  /// Takes the events that are not of running collectives or the network.
  virtual void handle_on_ranks(const Event& event) = 0;
  /// Takes the runner's news.
  virtual void end_members() = 0;
  /// Starts what waited only for the nodes that have just ended.
  virtual void release_finished() = 0;
  /// Lets free queues and communicators pick. Returns whether any did.
  virtual bool choose() { return false; }
  virtual void prefetch(std::span<const Event> /*soon*/) {}
  /// A link has been withdrawn, or has come back.
  virtual void forget_routes() {}

  Context context_;
  CollectiveRunner runner_;
  Bindings bindings_;

 private:
  void settle();
  void handle_batch();
  void handle(const Event& event);

  Random shuffler_;
  std::vector<Event> batch_;
  std::optional<LinkChanger> link_changer_;
};

}  // namespace rankcast::engine
