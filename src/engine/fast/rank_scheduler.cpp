#include "engine/fast/rank_scheduler.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace rankcast::engine {

RankScheduler::RankScheduler(Context& context, Communicators& communicators, Messages& messages,
                             MemoryServers& memory, OverlapClocks& overlap)
    : context_(context),
      communicators_(communicators),
      messages_(messages),
      memory_(memory),
      overlap_(overlap),
      queues_(context.cluster.gpus.size()) {}

bool RankScheduler::goes_later(const Ready& a, const Ready& b) {
  return std::tie(b.priority, a.ref.rank_program, a.ref.index) >
         std::tie(a.priority, b.ref.rank_program, b.ref.index);
}

void RankScheduler::start_rank_program(RankProgramId rank_program) {
  for (const std::uint32_t root : context_.states[rank_program.index()].program->roots) {
    make_ready({rank_program, root});
  }
}

void RankScheduler::release_finished() {
  while (!context_.finished.empty()) {
    releasing_.swap(context_.finished);
    for (const NodeRef ref : releasing_) {
      RankProgramState& rank_program = context_.states[ref.rank_program.index()];
      const CompiledNode& node = rank_program.program->nodes[ref.index];
      if (node.queue != Queue::unqueued) {
        RankQueues& queues = queues_[rank_program.rank.index()];
        const auto queue = static_cast<std::size_t>(node.queue);
        queues.busy[queue] = false;
        if (queues.lines[queue].first.ref.rank_program.valid()) {
          ask_to_choose(rank_program.rank);
        }
      }
      for (std::uint32_t edge = node.first_successor; edge < node.end_successor; ++edge) {
        const Successor successor = rank_program.program->successors[edge];
        if (successor.join == none || --rank_program.joins[successor.join] == 0) {
          make_ready({ref.rank_program, successor.node});
        }
      }
      --rank_program.unfinished;
    }
    context_.counters.nodes += releasing_.size();
    context_.worked(releasing_.size());
    releasing_.clear();
  }
}

void RankScheduler::make_ready(NodeRef ref) {
  const CompiledNode& node = context_.compiled(ref);
  if (node.queue == Queue::unqueued) {
    begin(ref);
    return;
  }
  const Rank rank = context_.rank(ref);
  RankQueues& queues = queues_[rank.index()];
  const auto queue = static_cast<std::size_t>(node.queue);
  join_line(queues.lines[queue], {node.priority, ref});
  if (!queues.busy[queue]) {
    ask_to_choose(rank);
  }
}

void RankScheduler::join_line(Line& line, Ready ready) {
  if (!line.first.ref.rank_program.valid()) {
    line.first = ready;
    return;
  }
  if (goes_later(line.first, ready)) {
    std::swap(line.first, ready);
  }
  if (line.others == none) {
    line.others = static_cast<std::uint32_t>(heaps_.size());
    heaps_.emplace_back();
  }
  std::vector<Ready>& heap = heaps_[line.others];
  heap.push_back(ready);
  std::ranges::push_heap(heap, [](const Ready& a, const Ready& b) { return goes_later(a, b); });
}

NodeRef RankScheduler::take_first(Line& line) {
  const NodeRef first = std::exchange(line.first.ref, NodeRef());
  if (line.others != none && !heaps_[line.others].empty()) {
    std::vector<Ready>& heap = heaps_[line.others];
    std::ranges::pop_heap(heap, [](const Ready& a, const Ready& b) { return goes_later(a, b); });
    line.first = heap.back();
    heap.pop_back();
  }
  return first;
}

void RankScheduler::ask_to_choose(Rank rank) {
  if (!std::exchange(queues_[rank.index()].must_choose, true)) {
    choosing_.push_back(rank);
  }
}

bool RankScheduler::choose() {
  const bool any = !choosing_.empty();
  for (const Rank rank : choosing_) {
    RankQueues& queues = queues_[rank.index()];
    queues.must_choose = false;
    for (std::size_t queue = 0; queue < queues.lines.size(); ++queue) {
      if (!queues.busy[queue] && queues.lines[queue].first.ref.rank_program.valid()) {
        queues.busy[queue] = true;
        begin(take_first(queues.lines[queue]));
      }
    }
  }
  choosing_.clear();
  return any;
}

void RankScheduler::begin(NodeRef ref) {
  const Time cost = context_.cost(ref);
  switch (context_.compiled(ref).kind) {
    case NodeKind::compute:
      begin_compute(ref);
      break;
    case NodeKind::collective:
      context_.report(ref, NodePhase::reached);
      if (cost != no_time && !context_.rules().rendezvous) {
        run_for(ref, cost);
      } else {
        communicators_.reach(ref);
      }
      break;
    case NodeKind::send:
      messages_.start_send(ref);
      break;
    case NodeKind::receive:
      context_.report(ref, NodePhase::reached);
      messages_.post_receive(ref);
      break;
    case NodeKind::memory_load:
    case NodeKind::memory_store:
      context_.report(ref, NodePhase::reached);
      if (cost != no_time) {
        run_for(ref, cost);
      } else {
        memory_.request(ref);
      }
      break;
    case NodeKind::marker:
      run_for(ref, std::max(cost, Time()));
      break;
  }
}

void RankScheduler::begin_compute(NodeRef ref) {
  const RankProgramState& rank_program = context_.states[ref.rank_program.index()];
  const CompiledNode& node = rank_program.program->nodes[ref.index];
  const Time cost = std::max(rank_program.costs[ref.index], Time());
  if (node.on_cpu) {
    run_for(ref, cost);
    return;
  }
  const ComputePace& pace = context_.paces[rank_program.pace];
  const Time now = context_.clock.now;
  Time duration =
      gpu_compute_time(cost, rank_program.compute_scale, pace.jitter, rank_program.rank, node.id);
  if (pace.speeds != nullptr) {
    duration = duration_under(*pace.speeds, now, duration);
  }
  if (!overlap_.enabled() || !pace.feels_overlap) {
    run_for(ref, duration);
    return;
  }
  context_.report(ref, NodePhase::started);
  context_.clock.schedule(now + duration, EventKind::slowed_compute_end, ref.rank_program.index(),
                          slowed_.add({ref, overlap_.read(rank_program.rank, now)}));
}

void RankScheduler::end_slowed_compute(std::uint32_t compute) {
  const auto [ref, overlap_at_start] = slowed_[compute];
  slowed_.release(compute);
  const Time now = context_.clock.now;
  const CollectiveOverlap total = overlap_.read(context_.rank(ref), now);
  const Time extension = context_.rules().extension_for(
      {total.time - overlap_at_start.time,
       total.block_picoseconds - overlap_at_start.block_picoseconds});
  if (extension == Time()) {
    context_.finish(ref);
  } else {
    context_.clock.schedule(now + extension, EventKind::node_end, ref.rank_program.index(),
                            ref.index);
  }
}

void RankScheduler::run_for(NodeRef ref, Time duration) {
  context_.report(ref, NodePhase::started);
  if (duration == Time()) {
    context_.finish(ref);
  } else {
    context_.clock.schedule(context_.clock.now + duration, EventKind::node_end,
                            ref.rank_program.index(), ref.index);
  }
}

}  // namespace rankcast::engine
