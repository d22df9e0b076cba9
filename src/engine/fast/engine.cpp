#include "engine/fast/engine.h"

#include <algorithm>
#include <utility>

#include "engine/fast/event_loop.h"
#include "engine/fast/rank_scheduler.h"

namespace rankcast {

/// The event loop with ranks that run node by node.
class Engine::State final : public engine::EventLoop {
 public:
  State(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options)
      : EventLoop(cluster, planner, observer, std::move(options)),
        memory_(context_),
        scheduler_(context_, communicators_, messages_, memory_, overlap_) {}

  RankProgramId submit(RankProgram given) {
    const RankProgramId id = enrol(std::move(given));
    const RankProgram& rank_program = context_.rank_programs.back();
    engine::RankProgramState& state = context_.states.back();
    state.joins = joins_.add_rank_program(*state.program);
    state.compute_scale = rank_program.compute_scale;
    state.unfinished = static_cast<std::uint32_t>(state.program->nodes.size());
    const engine::ComputePace pace{rank_program.jitter, rank_program.speeds.get(),
                                   rank_program.feels_overlap};
    if (context_.paces.empty() || context_.paces.back() != pace) {
      context_.paces.push_back(pace);
    }
    state.pace = static_cast<std::uint32_t>(context_.paces.size() - 1);
    context_.clock.schedule(std::max(rank_program.start, context_.clock.now),
                            EventKind::rank_program_start, id.index());
    return id;
  }

  Clock& clock() { return context_.clock; }

  void advance_until(Time time) {
    run_until(time);
    context_.present = context_.clock.now = std::max(context_.clock.now, time);
  }

  bool try_run_to_end() {
    run_until(Time::max());
    if (stuck_rank().valid()) {
      return false;
    }
    assert_idle();
    return true;
  }

  [[noreturn]] void report_stalls() const {
    std::vector<Stall> stalls;
    communicators_.list_stalls(stalls);
    messages_.list_stalls(stalls);
    if (stalls.empty()) {
      report_cyclic_program(stuck_rank());
    }
    report_deadlock(std::move(stalls));
  }

 private:
  [[nodiscard]] Rank stuck_rank() const {
    const auto stuck = std::ranges::find_if(
        context_.states,
        [](const engine::RankProgramState& state) { return state.unfinished > 0; });
    return stuck == context_.states.end() ? Rank() : stuck->rank;
  }

  void handle_on_ranks(const Event& event) override {
    const NodeRef ref{RankProgramId(event.subject), event.detail};
    if (event.kind == EventKind::node_end) {
      context_.finish(ref);
    } else if (event.kind == EventKind::slowed_compute_end) {
      scheduler_.end_slowed_compute(event.detail);
    } else if (event.kind == EventKind::memory_end) {
      memory_.end(ref);
    } else {
      scheduler_.start_rank_program(ref.rank_program);
    }
  }

  void release_finished() override { scheduler_.release_finished(); }

  bool choose_on_ranks() override {
    const bool by_queues = scheduler_.choose();
    return memory_.choose() || by_queues;
  }

  void prefetch(std::span<const Event> soon) override {
    for (const Event& event : soon) {
      scheduler_.prefetch(event);
    }
  }

  engine::JoinCounterStore joins_;
  engine::MemoryServers memory_;
  engine::RankScheduler scheduler_;
};

Engine::Engine(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options)
    : state_(std::make_unique<State>(cluster, planner, observer, std::move(options))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

GroupId Engine::add_group(Group group) { return state_->add_group(std::move(group)); }

RankProgramId Engine::submit(RankProgram rank_program) {
  return state_->submit(std::move(rank_program));
}

Time Engine::now() const { return state_->clock().now; }

std::optional<Time> Engine::next_event_time() {
  const EventQueue& queue = state_->clock().queue;
  return queue.empty() ? std::nullopt : std::optional(queue.next_time());
}

void Engine::advance_until(Time time) { state_->advance_until(time); }

bool Engine::try_run_to_end() { return state_->try_run_to_end(); }

void Engine::run_to_end() {
  if (!try_run_to_end()) {
    state_->report_stalls();
  }
}

WorkCounters Engine::counters() const { return state_->counters(); }

}  // namespace rankcast
