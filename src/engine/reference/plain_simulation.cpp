#include "engine/reference/plain_simulation.h"

#include <algorithm>

namespace rankcast {

void run_reference(const Cluster& cluster, std::span<const Group> groups,
                   std::span<const RankProgram> rank_programs, const Rules& rules, Planner& planner,
                   Observer& observer) {
  reference::PlainSimulation(cluster, groups, rank_programs, rules, planner, observer).run();
}

namespace reference {

PlainSimulation::PlainSimulation(const Cluster& cluster, std::span<const Group> groups,
                                 std::span<const RankProgram> rank_programs, const Rules& rules,
                                 Planner& planner, Observer& observer)
    : groups_(groups),
      rank_programs_(rank_programs),
      rules_(rules),
      planner_(planner),
      observer_(observer),
      cluster_(cluster),
      changing_(cluster),
      router_(cluster),
      network_(changing_, rules, agenda_) {
  if (changing_.next_change() == Time()) {
    changing_.advance();
  }
  for (std::size_t rank_program = 0; rank_program < rank_programs.size(); ++rank_program) {
    add_tasks(RankProgramId(rank_program));
  }
}

void PlainSimulation::add_tasks(RankProgramId id) {
  const RankProgram& rank_program = rank_programs_[id.index()];
  const std::size_t first = tasks_.size();
  std::map<std::pair<bool, std::int64_t>, std::multimap<std::int64_t, Task*>> streams;
  for (std::uint32_t index = 0; index < rank_program.program->nodes.size(); ++index) {
    const Node& node = rank_program.program->nodes[index];
    Task& task =
        tasks_.emplace_back(Task{{id, index}, &rank_program, &node, (*rank_program.costs)[index]});
    if (node.kind == NodeKind::collective) {
      task.number =
          numbered_[{rank_program.rank, node.kind, rank_program.groups[node.slot].index(), 0}]++;
    } else if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      task.number = numbered_[{rank_program.rank, node.kind, rank_program.peers[node.slot].index(),
                               node.tag}]++;
    }
    if (node.stream && !rules_.one_communication_slot) {
      streams[{node.on_cpu, *node.stream}].emplace(node.launch_order, &task);
    }
    agenda_.at(rank_program.start, [this, &task] { release(task); });
  }
  const auto add_edge = [](Task& from, Task& to) {
    from.successors.push_back(&to);
    ++to.waits_for;
  };
  for (std::uint32_t index = 0; index < rank_program.program->nodes.size(); ++index) {
    for (const std::uint32_t parent : rank_program.program->dependencies_of(index)) {
      add_edge(tasks_[first + parent], tasks_[first + index]);
    }
  }
  for (const auto& [stream, launches] : streams) {
    for (auto next = std::next(launches.begin()); next != launches.end(); ++next) {
      add_edge(*std::prev(next)->second, *next->second);
    }
  }
}

void PlainSimulation::run() {
  while (true) {
    for (bool chose = true; chose;) {
      settle();
      chose = queues_choose();
      chose = communicators_choose() || chose;
      chose = servers_choose() || chose;
    }
    Time next = network_.decide();
    next = agenda_.actions.empty() ? next : std::min(next, agenda_.actions.begin()->first);
    if (next == Time::max()) {
      break;
    }
    network_.move_flows_until(next);
    for (const auto& [rank, running] : collectives_on_) {
      overlap_of_[rank].time += running.empty() ? Time() : next - agenda_.now;
      for (const std::uint64_t blocks : running) {
        overlap_of_[rank].block_picoseconds += blocks * (next - agenda_.now).count();
      }
    }
    agenda_.now = next;
  }
  if (const auto stuck = std::ranges::find(tasks_, false, &Task::finished); stuck != tasks_.end()) {
    if (stalls().empty()) {
      report_cyclic_program(stuck->rank_program->rank);
    }
    report_deadlock(stalls());
  }
}

void PlainSimulation::settle() {
  const auto for_all_collectives = [&](bool (PlainCollective::*act)()) {
    bool any = false;
    for (auto& [key, collective] : collectives_) {
      any = (collective.*act)() || any;
    }
    return any;
  };
  while (agenda_.do_what_is_due() || for_all_collectives(&PlainCollective::advance_lanes) ||
         for_all_collectives(&PlainCollective::serve_shared_counters)) {
  }
  collectives_.remove_if([&](const auto& entry) {
    return entry.second.is_idle() && !meetings_.contains(entry.first);
  });
}

PlainSimulation::Queue PlainSimulation::queue_of(const Task& task) const {
  const Node& node = *task.node;
  const bool one_slot = rules_.one_communication_slot;
  if (node.kind == NodeKind::collective && !rules_.rendezvous) {
    return Queue::communication;
  }
  if (node.kind == NodeKind::compute && (one_slot || !node.stream)) {
    return node.on_cpu ? Queue::cpu : Queue::compute;
  }
  return one_slot && node.kind != NodeKind::receive && node.kind != NodeKind::marker
             ? Queue::communication
             : Queue::none;
}

void PlainSimulation::report(const Task& task, NodePhase phase) {
  const NodeEvent event{agenda_.now,    task.node, task.rank_program->rank, task.ref.rank_program,
                        task.ref.index, phase,     task.node->kind,         task.node->on_cpu};
  observer_.on_nodes({&event, 1});
}

void PlainSimulation::release(Task& task) {
  if (--task.waits_for > 0) {
    return;
  }
  if (queue_of(task) == Queue::none) {
    begin(task);
  } else {
    lines_[{task.rank_program->rank, queue_of(task)}].push_back(&task);
  }
}

bool PlainSimulation::queues_choose() {
  bool any = false;
  for (auto& [queue, line] : lines_) {
    if (!line.empty() && busy_queues_.insert(queue).second) {
      const auto first = std::ranges::min_element(line, {}, [&](const Task* task) {
        const std::int64_t priority = rules_.one_communication_slot ? 0 : task->node->priority;
        return std::tuple(-priority, task->ref.rank_program, task->node->id);
      });
      Task& task = **first;
      line.erase(first);
      begin(task);
      any = true;
    }
  }
  return any;
}

void PlainSimulation::begin(Task& task) {
  const NodeKind kind = task.node->kind;
  task.reached = agenda_.now;
  if (kind != NodeKind::compute && kind != NodeKind::send && kind != NodeKind::marker) {
    report(task, NodePhase::reached);
  }
  const bool has_cost = task.cost != no_time;
  if (kind == NodeKind::compute && !task.node->on_cpu) {
    begin_gpu_compute(task);
  } else if (kind == NodeKind::send) {
    start_send(task);
  } else if (kind == NodeKind::receive) {
    post_receive(task);
  } else if (kind == NodeKind::collective && (rules_.rendezvous || !has_cost)) {
    reach_collective(task);
  } else if (has_cost || kind == NodeKind::compute || kind == NodeKind::marker) {
    run_for(task, std::max(task.cost, Time()));
  } else if (rules_.remote_memory.sharing == RemoteMemory::Sharing::per_node ||
             rules_.remote_memory.sharing == RemoteMemory::Sharing::pool) {
    memory_line_.push_back(&task);
  } else {
    run_for(task, memory_time(task));
  }
}

void PlainSimulation::begin_gpu_compute(Task& task) {
  const RankProgram& rank_program = *task.rank_program;
  Time duration = gpu_compute_time(std::max(task.cost, Time()), rank_program.compute_scale,
                                   rank_program.jitter, rank_program.rank, task.node->id);
  if (rank_program.speeds) {
    duration = duration_under(*rank_program.speeds, agenda_.now, duration);
  }
  if (!rank_program.feels_overlap) {
    run_for(task, duration);
    return;
  }
  report(task, NodePhase::started);
  agenda_.at(agenda_.now + duration, [this, &task, before = overlap_of_[rank_program.rank]] {
    const CollectiveOverlap& after = overlap_of_[task.rank_program->rank];
    const Time extension = rules_.extension_for(
        {after.time - before.time, after.block_picoseconds - before.block_picoseconds});
    agenda_.at(agenda_.now + extension, [this, &task] { finish(task); });
  });
}

void PlainSimulation::run_for(Task& task, Time duration) {
  report(task, NodePhase::started);
  agenda_.at(agenda_.now + duration, [this, &task] { finish(task); });
}

void PlainSimulation::finish(Task& task) {
  task.finished = true;
  report(task, NodePhase::finished);
  busy_queues_.erase({task.rank_program->rank, queue_of(task)});
  agenda_.at(agenda_.now, [this, &task] {
    for (Task* successor : task.successors) {
      release(*successor);
    }
  });
}

std::uint32_t PlainSimulation::server_of(const Task& task) const {
  const RemoteMemory& memory = rules_.remote_memory;
  return memory.sharing == RemoteMemory::Sharing::pool
             ? 0
             : task.rank_program->rank.index() / memory.ranks_per_node;
}

Time PlainSimulation::memory_time(const Task& task) const {
  return travel_time(task.node->bytes.value_or(Bytes()), rules_.remote_memory.bandwidth,
                     rules_.remote_memory.latency, rules_.whole_nanoseconds);
}

bool PlainSimulation::servers_choose() {
  std::ranges::sort(memory_line_, {}, [](const Task* task) {
    return std::tuple(task->reached, task->rank_program->rank, task->ref.rank_program,
                      task->node->id);
  });
  return std::erase_if(memory_line_, [this](Task* task) {
           const std::uint32_t server = server_of(*task);
           if (!busy_servers_.insert(server).second) {
             return false;
           }
           run_for(*task, memory_time(*task));
           agenda_.at(agenda_.now + memory_time(*task),
                      [this, server] { busy_servers_.erase(server); });
           return true;
         }) > 0;
}

}  // namespace reference
}  // namespace rankcast
