#include "engine/fast/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "base/error.h"
#include "engine/fast/event_loop.h"
#include "engine/fast/rank_scheduler.h"

namespace rankcast {

/// The event loop with ranks that run node by node.
class Engine::State final : public engine::EventLoop {
 public:
  State(const Cluster& cluster, Planner& planner, Observer& observer, EngineOptions options)
      : EventLoop(cluster, observer, std::move(options)),
        compiler_(context_.rules()),
        overlap_(context_.rules().overlap_slows() ? cluster.gpus.size() : 0),
        communicators_(context_, planner, bindings_, runner_, overlap_),
        messages_(context_, planner, runner_),
        memory_(context_),
        scheduler_(context_, communicators_, messages_, memory_, overlap_) {}

  GroupId add_group(Group group) { return communicators_.add_group(std::move(group)); }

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
    assert(communicators_.is_idle() && messages_.is_idle());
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
  RankProgramId enrol(RankProgram rank_program) {
    if (rank_program.rank.index() >= context_.cluster.gpus.size()) {
      refuse(context_.cluster.name,
             fmt::format("it has no GPU for rank {}", rank_program.rank.index()),
             "use a larger cluster");
    }
    const RankProgramId id(context_.rank_programs.size());
    engine::RankProgramState& state = context_.states.emplace_back();
    state.program = &compiler_.compile(rank_program);
    state.nodes = rank_program.program->nodes.data();
    state.costs = rank_program.costs->data();
    state.rank = rank_program.rank;
    context_.rank_programs.push_back(std::move(rank_program));
    communicators_.enrol(id);
    messages_.enrol(id);
    return id;
  }

  [[nodiscard]] Rank stuck_rank() const {
    const auto stuck = std::ranges::find_if(
        context_.states,
        [](const engine::RankProgramState& state) { return state.unfinished > 0; });
    return stuck == context_.states.end() ? Rank() : stuck->rank;
  }

  void handle_on_ranks(const Event& event) override {
    const NodeRef ref{RankProgramId(event.subject), event.detail};
    switch (event.kind) {
      case EventKind::node_end:
        return context_.finish(ref);
      case EventKind::slowed_compute_end:
        return scheduler_.end_slowed_compute(event.detail);
      case EventKind::memory_end:
        return memory_.end(ref);
      case EventKind::replayed_collective_end:
        return communicators_.end_replayed(event.subject);
      case EventKind::timed_send_end:
        return messages_.end_timed_send(event.subject);
      case EventKind::transfer_arrived:
        return messages_.handle_arrival(event.subject);
      default:
        assert(event.kind == EventKind::rank_program_start);
        return scheduler_.start_rank_program(ref.rank_program);
    }
  }

  void end_members() override { communicators_.end_members(); }
  void forget_routes() override { messages_.forget_routes(); }
  void release_finished() override { scheduler_.release_finished(); }

  bool choose() override {
    const bool by_queues = scheduler_.choose();
    const bool by_memory = memory_.choose();
    return communicators_.choose() || by_queues || by_memory;
  }

  void prefetch(std::span<const Event> soon) override {
    for (const Event& event : soon) {
      scheduler_.prefetch(event);
    }
  }

  engine::ProgramCompiler compiler_;
  engine::OverlapClocks overlap_;
  engine::Communicators communicators_;
  engine::Messages messages_;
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
