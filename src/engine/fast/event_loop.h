#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/fast/changes/link_changer.h"
#include "engine/fast/communicators.h"
#include "engine/fast/messages.h"

namespace rankcast::engine {

/// Owns the clock and all that carries traffic, and takes them through the rounds of each instant
/// (docs/model.md). A derived class decides when ranks reach their collectives and sends.
class EventLoop {
 public:
  EventLoop(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options);
  virtual ~EventLoop() = default;

  GroupId add_group(Group group) { return communicators_.add_group(std::move(group)); }
  /// Handles everything up to and including `limit`.
  void run_until(Time limit);
  [[nodiscard]] WorkCounters counters() const;

 protected:
  RankProgramId enrol(RankProgram rank_program);
  /// For the end of a run in which all nodes have finished.
  void assert_idle() const;

  /// Takes the events that are not of collectives, messages or the network.
  virtual void handle_on_ranks(const Event& event) = 0;
  /// Empties Context::finished.
  virtual void release_finished() = 0;
  /// Lets the ranks' free queues pick. Returns whether any did.
  virtual bool choose_on_ranks() { return false; }
  virtual void prefetch(std::span<const Event> /*soon*/) {}

  Context context_;
  OverlapClocks overlap_;
  CollectiveRunner runner_;
  Communicators communicators_;
  Messages messages_;

 private:
  void settle();
  bool choose();
  void handle_batch();
  void handle(const Event& event);

  ProgramCompiler compiler_;
  Random shuffler_;
  std::vector<Event> batch_;
  std::optional<LinkChanger> link_changer_;
};

}  // namespace rankcast::engine
