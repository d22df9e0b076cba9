#include "workload/formats/kineto/rank_graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "workload/formats/kineto/waits.h"

namespace rankcast::kineto {
namespace {

/// Host threads are the CPU streams from 0. A GPU stream's dispatch is that of its number plus
/// this.
constexpr std::int64_t first_dispatch_stream = 1000;

class GraphBuilder {
 public:
  GraphBuilder(const Profile& profile, RankGraph& graph) : profile_(profile), graph_(graph) {}

  void add(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      Time ready = profile_.start;
      std::vector<std::uint32_t> after;
      for (const std::uint32_t earlier : step.after) {
        ready = std::max(ready, steps[earlier].end);
        after.push_back(node_of_step_[earlier]);
      }
      std::sort(after.begin(), after.end());
      after.erase(std::unique(after.begin(), after.end()), after.end());
      node_of_step_.push_back(step.operation ? add_operation(step, ready, std::move(after))
                                             : add_host_time(step, ready, after));
    }
  }

 private:
  std::uint32_t append(Node node, const std::vector<std::uint32_t>& after) {
    node.id = graph_.program.nodes.size();
    return graph_.program.append(std::move(node), after);
  }

  std::uint32_t add_host_time(const Step& step, Time ready,
                              const std::vector<std::uint32_t>& after) {
    const auto thread = threads_.emplace(step.thread, threads_.size()).first->second;
    return append({.name = "host",
                   .on_cpu = true,
                   .stream = thread,
                   .recorded = std::max(step.end - ready, Time())},
                  after);
  }

  std::uint32_t add_operation(const Step& step, Time ready, std::vector<std::uint32_t> after) {
    const GpuOperation& operation = profile_.operations[*step.operation];
    if (operation.time.start > ready) {
      after = {append({.name = "dispatch",
                       .on_cpu = true,
                       .stream = first_dispatch_stream + operation.stream,
                       .recorded = operation.time.start - ready},
                      after)};
    }
    Node node{.name = operation.name,
              .stream = operation.stream,
              .recorded = operation.time.length(),
              .gemm = operation.gemm};
    if (operation.calls.empty()) {
      return append(std::move(node), after);
    }
    if (operation.calls.size() == 1) {
      return add_communication(step, operation.calls.front(), std::move(node), after);
    }
    // The sends and receives of a batch run side by side, and the stream waits for them all.
    std::vector<std::uint32_t> parts;
    parts.reserve(operation.calls.size());
    for (const CommFacts& facts : operation.calls) {
      parts.push_back(
          add_communication(step, facts, {.name = node.name, .recorded = node.recorded}, after));
    }
    return append({.name = "end of batch", .kind = NodeKind::marker, .stream = node.stream}, parts);
  }

  std::uint32_t add_communication(const Step& step, const CommFacts& facts, Node node,
                                  const std::vector<std::uint32_t>& after) {
    const GpuOperation& operation = profile_.operations[*step.operation];
    node.kind = NodeKind::collective;
    node.collective = facts.collective;
    const std::uint32_t index = append(std::move(node), after);
    graph_.communication.push_back(
        {.node = index,
         .stream = operation.stream,
         .time = {operation.time.start - profile_.start, operation.time.end - profile_.start},
         .launched = step.launched || profile_.calls.empty(),
         .facts = facts});
    CommFacts& kept = graph_.communication.back().facts;
    if (const auto group = profile_.groups.find(facts.group.value_or(""));
        group != profile_.groups.end()) {
      kept.complete_from(
          {.description = group->second.description, .members = group->second.members});
    }
    return index;
  }

  const Profile& profile_;
  RankGraph& graph_;
  std::vector<std::uint32_t> node_of_step_;
  std::map<std::int64_t, std::int64_t> threads_;
};

}  // namespace

RankGraph build_rank_graph(const Profile& profile) {
  const StepGraph steps = find_waits(profile);
  RankGraph graph{.path = profile.path,
                  .start_ns = profile.epoch_ns + profile.start.count() / 1000,
                  .length = profile.end - profile.start,
                  .inferred_waits = steps.inferred_waits};
  GraphBuilder(profile, graph).add(steps.steps);
  return graph;
}

}  // namespace rankcast::kineto
