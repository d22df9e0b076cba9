#include "engine/sweep/sweep_plan.h"

#include <algorithm>
#include <utility>

#include "engine/sweep/segments.h"

namespace rankcast::engine {
namespace {

using StepKind = SweepStep::Kind;

std::optional<StepKind> step_kind_of(const CompiledNode& node, Time cost, std::uint32_t cell_slot) {
  switch (node.kind) {
    case NodeKind::compute:
      return node.on_cpu ? StepKind::delay : StepKind::compute;
    case NodeKind::collective:
      return node.sequence == cell_slot ? StepKind::barrier : StepKind::collective;
    case NodeKind::send:
      return StepKind::send;
    case NodeKind::receive:
      return cost == no_time ? StepKind::receive : StepKind::delay;
    case NodeKind::memory_load:
    case NodeKind::memory_store:
      return cost == no_time ? std::nullopt : std::optional(StepKind::delay);
    case NodeKind::marker:
      break;
  }
  return StepKind::delay;
}

bool add_steps(const SweepPlan::Source& source, SweepPlan& plan) {
  for (std::uint32_t index = 0; index < source.program.nodes.size(); ++index) {
    const CompiledNode& node = source.program.nodes[index];
    const std::optional<StepKind> kind = step_kind_of(node, source.costs[index], source.cell_slot);
    if (!kind) {
      return false;
    }
    plan.steps.push_back(
        {.cost = std::max(source.costs[index], Time()),
         .id = node.id,
         .call = kind == StepKind::barrier ? source.call_at[node.position] : replayed_call,
         .node = index,
         .kind = *kind});
    if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      const Mailbox& box = source.program.mailboxes[node.sequence];
      plan.messages.push_back({{box.peer_slot, box.sends, box.tag, node.position}, index});
    }
  }
  std::ranges::sort(plan.messages);
  return true;
}

void sort_steps_by_segment(SweepPlan& plan) {
  std::vector<std::uint32_t> nodes = plan.order.sorted;
  std::ranges::stable_sort(nodes, {}, [&](std::uint32_t node) { return plan.steps[node].segment; });
  std::vector<SweepStep> sorted;
  sorted.reserve(nodes.size());
  plan.step_of_node.resize(nodes.size());
  for (const std::uint32_t node : nodes) {
    const auto index = plan.step_of_node[node] = static_cast<std::uint32_t>(sorted.size());
    const SweepStep& step = sorted.emplace_back(plan.steps[node]);
    Segment& segment = plan.segments[step.segment];
    segment.first_step = segment.end_step == 0 ? index : segment.first_step;
    segment.end_step = index + 1;
    if (step.has_event()) {
      segment.steps_with_events.push_back(index);
    }
  }
  plan.steps = std::move(sorted);
}

/// Decides which times are kept, and where each step finds those that it needs.
class OperandLinker {
 public:
  explicit OperandLinker(SweepPlan& plan) : plan_(plan) {}

  void link() {
    for (std::uint32_t index = 0; index < plan_.steps.size(); ++index) {
      SweepStep& step = plan_.steps[index];
      keep_rows_for_events(step);
      add_operands(step);
      const CompiledNode& node = plan_.program->nodes[step.node];
      if (node.first_successor == node.end_successor) {
        plan_.last_steps.push_back(index);
        keep(step, &SweepStep::kept_end);
      }
    }
    keep_barriers_beside_events();
  }

 private:
  using KeptRow = std::uint32_t SweepStep::*;

  SweepStep& step_of(std::uint32_t node) { return plan_.steps[plan_.step_of_node[node]]; }

  /// For a time that the step's own segment writes.
  std::uint32_t keep(SweepStep& step, KeptRow row) {
    if (step.*row == none) {
      step.*row = plan_.kept_rows++;
      plan_.segments[step.segment].outputs.push_back(step.*row);
    }
    return step.*row;
  }

  void keep_rows_for_events(SweepStep& step) {
    if (step.kind == StepKind::receive) {
      step.kept_event = plan_.kept_rows;
      plan_.kept_rows += 2;
    } else if (step.has_event()) {
      keep(step, &SweepStep::kept_event);
      step.kept_end = plan_.kept_rows++;
    }
    if (step.kind == StepKind::collective) {
      step.kept_start = plan_.kept_rows++;
    } else if (step.kind == StepKind::overlapped) {
      keep(step, &SweepStep::kept_start);
    }
  }

  void add_kept_operand(const SweepStep& reader, std::uint32_t row) {
    plan_.operands.push_back({row & 0x7fff'ffff, true});
    plan_.segments[reader.segment].inputs.push_back(row);
  }

  void add_operand(const SweepStep& reader, std::uint32_t node, KeptRow row) {
    if (SweepStep& source = step_of(node); source.segment != reader.segment) {
      add_kept_operand(reader, keep(source, row));
    } else {
      const std::uint32_t first = plan_.segments[reader.segment].first_step;
      plan_.operands.push_back({(plan_.step_of_node[node] - first) & 0x7fff'ffff, false});
    }
  }

  void add_operands(SweepStep& step) {
    const auto count = [&] { return static_cast<std::uint32_t>(plan_.operands.size()); };
    const auto add_end = [&](std::uint32_t node) { add_operand(step, node, &SweepStep::kept_end); };
    const ProgramOrder::Entry& entry = plan_.order.nodes[step.node];
    step.first_parent = count();
    if (step.kind == StepKind::barrier || step.kind == StepKind::collective) {
      std::ranges::for_each(entry.parents, add_end);
    } else {
      plan_.order.for_each_earlier(step.node, add_end);
    }
    if (count() == step.first_parent) {
      add_kept_operand(step, start_row);
    }
    step.first_other = count();
    if (step.kind == StepKind::barrier && entry.turn_after != none) {
      add_end(entry.turn_after);
    } else if (step.kind == StepKind::compute) {
      add_barriers_beside(step);
    }
    step.end_other = count();
  }

  void add_barriers_beside(const SweepStep& step) {
    for (const auto [slot, first, end] : plan_.concurrent[step.node]) {
      for (std::uint32_t number = first; number < end; ++number) {
        if (const auto node = plan_.order.collectives[slot][number];
            step_of(node).call != replayed_call) {
          add_operand(step, node, &SweepStep::kept_start);
          add_operand(step, node, &SweepStep::kept_end);
          plan_.operands.back().call = step_of(node).call;
        }
      }
    }
  }

  /// The event of an overlapped step reads all collectives beside it from the table.
  void keep_barriers_beside_events() {
    std::vector<std::vector<std::uint32_t>> range_ends;  // By slot and first number.
    for (const std::vector<std::uint32_t>& collectives : plan_.order.collectives) {
      range_ends.emplace_back(collectives.size());
    }
    for (const SweepStep& step : plan_.steps) {
      for (const auto [slot, first, end] : plan_.concurrent[step.node]) {
        if (step.kind == StepKind::overlapped) {
          range_ends[slot][first] = std::max(range_ends[slot][first], end);
        }
      }
    }
    for (std::size_t slot = 0; slot < range_ends.size(); ++slot) {
      std::uint32_t end = 0;
      for (std::uint32_t number = 0; number < range_ends[slot].size(); ++number) {
        end = std::max(end, range_ends[slot][number]);
        if (number < end) {
          SweepStep& collective = step_of(plan_.order.collectives[slot][number]);
          keep(collective, &SweepStep::kept_start);
          keep(collective, &SweepStep::kept_end);
        }
      }
    }
  }

  SweepPlan& plan_;
};

/// A longest chain of steps, each of which is reached only when the one before has ended.
std::vector<std::uint32_t> longest_line(const SweepPlan& plan) {
  std::vector<std::uint32_t> length(plan.steps.size(), 1);
  std::vector<std::uint32_t> previous(plan.steps.size(), none);
  for (std::uint32_t index = 0; index < plan.steps.size(); ++index) {
    for (const std::uint32_t parent : plan.order.nodes[plan.steps[index].node].parents) {
      if (const std::uint32_t other = plan.step_of_node[parent]; length[other] >= length[index]) {
        length[index] = length[other] + 1;
        previous[index] = other;
      }
    }
  }
  std::vector<std::uint32_t> line;
  const auto last = static_cast<std::uint32_t>(std::ranges::max_element(length) - length.begin());
  for (std::uint32_t index = length.empty() ? none : last; index != none; index = previous[index]) {
    line.push_back(index);
  }
  std::ranges::reverse(line);
  return line;
}

SweptRows rows_of(const SweepPlan& plan) {
  SweptRows rows{.line = longest_line(plan)};
  auto on_line = rows.line.begin();
  for (std::uint32_t index = 0; index < plan.steps.size(); ++index) {
    const SweepStep& step = plan.steps[index];
    const CompiledNode& node = plan.program->nodes[step.node];
    rows.rows.push_back({&plan.program->source->nodes[step.node], node.kind, node.on_cpu});
    if (on_line != rows.line.end() && *on_line == index) {
      ++on_line;
    } else {
      rows.beside_line.push_back(index);
    }
    if (step.kind == StepKind::barrier) {
      rows.collectives.push_back({index, step.call});
    }
  }
  return rows;
}

}  // namespace

std::optional<SweepPlan> SweepPlan::of(const Source& source) {
  SweepPlan plan{.program = &source.program};
  std::optional<ProgramOrder> order = order_program(source.program);
  if (!order || !add_steps(source, plan)) {
    return std::nullopt;
  }
  plan.order = std::move(*order);
  if (source.overlap_slows) {
    plan.concurrent = find_concurrent_collectives(source.program, plan.order, source.costs);
  }
  plan.concurrent.resize(plan.steps.size());
  cut_into_segments(plan);
  sort_steps_by_segment(plan);
  OperandLinker(plan).link();
  plan.rows = rows_of(plan);
  return plan;
}

}  // namespace rankcast::engine
