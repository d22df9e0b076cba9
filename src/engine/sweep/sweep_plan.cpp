#include "engine/sweep/sweep_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/survey/numbering.h"
#include "engine/sweep/segments.h"

namespace rankcast::engine {
namespace {

using StepKind = SweepStep::Kind;

std::span<const std::uint32_t> barriers_of(const SweepPlan::Source& source,
                                           const ProgramOrder& order) {
  if (source.cell_slot == none) {
    return {};
  }
  const std::span<const std::uint32_t> own = order.collectives[source.cell_slot];
  if (source.rival_slots == 0) {
    return own;
  }
  // A rival starts after this rank has ended so many, and so after all ranks have ended one fewer.
  const std::vector<std::uint32_t> ended = CollectiveBounds(order, own).ended;
  std::size_t count = own.size() - 1;
  for (std::uint64_t slots = source.rival_slots; slots != 0; slots &= slots - 1) {
    for (const std::uint32_t rival : order.collectives[std::countr_zero(slots)]) {
      count = std::min<std::size_t>(count, std::max(ended[rival], 1U) - 1);
    }
  }
  // The first with an event must not have to ask whether the last barrier has ended.
  while (order.turn_after[own[count]] != none) {
    --count;
  }
  return own.first(count);
}

std::optional<StepKind> step_kind_of(const CompiledNode& node, Time cost, bool is_barrier) {
  switch (node.kind) {
    case NodeKind::compute:
      return node.on_cpu ? StepKind::delay : StepKind::compute;
    case NodeKind::collective:
      return is_barrier ? StepKind::barrier : StepKind::collective;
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
  plan.steps.reserve(source.program.nodes.size());
  for (std::uint32_t index = 0; index < source.program.nodes.size(); ++index) {
    const CompiledNode& node = source.program.nodes[index];
    const Time cost = source.costs[index];
    const std::optional<StepKind> kind = step_kind_of(
        node, cost, node.sequence == source.cell_slot && node.position < plan.barriers.size());
    if (!kind) {
      return false;
    }
    plan.steps.push_back(
        {.cost = *kind >= StepKind::send ? cost : std::max(cost, Time()),
         .id = node.id,
         .call = kind == StepKind::barrier ? source.call_at[node.position] : replayed_call,
         .node = index,
         .kind = *kind});
  }
  return true;
}

void list_messages(SweepPlan& plan) {
  Numbering<SweepPlan::Payload> payloads;
  for (SweepStep& step : plan.steps) {
    const CompiledNode& node = plan.program->nodes[step.node];
    if (node.kind == NodeKind::send || node.kind == NodeKind::receive) {
      const Mailbox& box = plan.program->mailboxes[node.sequence];
      plan.messages.push_back({{box.peer_slot, box.sends, box.tag, node.position}, step.node});
    }
    if (node.kind == NodeKind::send) {
      const Node& send = plan.program->source->nodes[step.node];
      const SweepPlan::Payload payload{send.slot, send.bytes.value_or(Bytes()),
                                       step.cost != no_time};
      step.call = static_cast<std::uint32_t>(plan.sends.size());
      plan.sends.push_back({step.node, payloads(payload)});
      if (plan.payloads.size() < payloads.size()) {
        plan.payloads.push_back(payload);
      }
    }
  }
  std::ranges::sort(plan.messages);
}

void sort_steps_by_segment(SweepPlan& plan) {
  for (const SweepStep& step : plan.steps) {
    ++plan.segments[step.segment].end_step;
  }
  std::uint32_t total = 0;
  for (Segment& segment : plan.segments) {
    segment.first_step = total;
    total += std::exchange(segment.end_step, total);
  }
  std::vector<SweepStep> sorted(total);
  plan.step_of_node.resize(total);
  for (const std::uint32_t node : plan.order.sorted) {
    plan.step_of_node[node] = plan.segments[plan.steps[node].segment].end_step++;
    sorted[plan.step_of_node[node]] = plan.steps[node];
  }
  plan.steps = std::move(sorted);
}

/// Decides which times are kept, and where each step finds those that it needs.
class OperandLinker {
 public:
  explicit OperandLinker(SweepPlan& plan) : plan_(plan) {}

  void link() {
    plan_.operands.reserve(2 * plan_.steps.size());
    for (std::uint32_t index = 0; index < plan_.steps.size(); ++index) {
      SweepStep& step = plan_.steps[index];
      keep_rows_for_events(step);
      add_operands(step);
      const CompiledNode& node = plan_.program->nodes[step.node];
      if (node.first_successor == node.end_successor) {
        plan_.last_steps.push_back(index);
        keep(step.kept_end);
      }
    }
    keep_barriers_beside_events();
  }

 private:
  using KeptRow = std::uint32_t SweepStep::*;

  SweepStep& step_of(std::uint32_t node) { return plan_.steps[plan_.step_of_node[node]]; }

  std::uint32_t keep(std::uint32_t& row) { return row = row == none ? plan_.kept_rows++ : row; }

  void keep_rows_for_events(SweepStep& step) {
    if (step.kind == StepKind::receive) {
      step.kept_event = plan_.kept_rows;
      plan_.kept_rows += 2;
    } else if (step.has_event()) {
      keep(step.kept_event);
      keep(step.kept_end);
    }
    if (step.kind == StepKind::collective || step.kind == StepKind::overlapped) {
      keep(step.kept_start);
    }
  }

  void add_operand(const SweepStep& reader, std::uint32_t node, KeptRow row) {
    if (SweepStep& source = step_of(node); source.segment != reader.segment) {
      plan_.operands.push_back({keep(source.*row) & 0x7fff'ffff, true});
    } else {
      const std::uint32_t first = plan_.segments[reader.segment].first_step;
      plan_.operands.push_back({(plan_.step_of_node[node] - first) & 0x7fff'ffff, false});
    }
  }

  void add_operands(SweepStep& step) {
    const auto count = [&] { return static_cast<std::uint32_t>(plan_.operands.size()); };
    const auto add_end = [&](std::uint32_t node) { add_operand(step, node, &SweepStep::kept_end); };
    step.first_parent = count();
    if (step.kind == StepKind::barrier || step.kind == StepKind::collective) {
      std::ranges::for_each(plan_.order.parents[step.node], add_end);
    } else {
      plan_.order.for_each_earlier(step.node, add_end);
    }
    if (count() == step.first_parent) {
      plan_.operands.push_back({start_row, true});
    }
    step.first_other = count();
    if (step.kind == StepKind::barrier && plan_.order.turn_after[step.node] != none) {
      add_end(plan_.order.turn_after[step.node]);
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
    range_ends.reserve(plan_.order.collectives.size());
    for (const std::vector<std::uint32_t>& collectives : plan_.order.collectives) {
      range_ends.emplace_back(collectives.size());
    }
    for (const SweepStep& step : plan_.steps) {
      if (step.kind == StepKind::overlapped) {
        for (const auto [slot, first, end] : plan_.concurrent[step.node]) {
          range_ends[slot][first] = std::max(range_ends[slot][first], end);
        }
      }
    }
    for (std::size_t slot = 0; slot < range_ends.size(); ++slot) {
      std::vector<SweepPlan::CollectiveRows>& rows = plan_.collectives.emplace_back();
      rows.reserve(range_ends[slot].size());
      std::uint32_t end = 0;
      for (const std::uint32_t node : plan_.order.collectives[slot]) {
        SweepStep& collective = step_of(node);
        end = std::max(end, range_ends[slot][rows.size()]);
        if (rows.size() < end) {
          keep(collective.kept_start);
          keep(collective.kept_end);
        }
        rows.push_back({plan_.step_of_node[node], collective.kept_start, collective.kept_end});
      }
    }
  }

  SweepPlan& plan_;
};

void list_rows_of_step(const SweepStep& step, SweepPlan& plan) {
  for (std::uint32_t operand = step.first_parent; operand < step.end_other; ++operand) {
    if (plan.operands[operand].is_kept) {
      plan.inputs.add(plan.operands[operand].row);
    }
  }
  if (step.kind == StepKind::receive) {
    plan.inputs.add(step.kept_event);
    plan.inputs.add(step.kept_event + 1);
  }
  for (const std::uint32_t row : {step.kind == StepKind::collective ? none : step.kept_start,
                                  step.has_event() ? step.kept_event : step.kept_end}) {
    if (row != none) {
      plan.outputs.add(row);
    }
  }
}

void describe_segments(SweepPlan& plan) {
  for (const Segment& segment : plan.segments) {
    for (std::uint32_t index = segment.first_step; index < segment.end_step; ++index) {
      list_rows_of_step(plan.steps[index], plan);
      if (plan.steps[index].has_event()) {
        plan.steps_with_events.add(index);
      }
    }
    plan.inputs.close_list();
    plan.outputs.close_list();
    plan.steps_with_events.close_list();
  }
}

SweptRows rows_of(const SweepPlan& plan) {
  SweptRows rows;
  rows.rows.reserve(plan.steps.size());
  for (std::uint32_t index = 0; index < plan.steps.size(); ++index) {
    const SweepStep& step = plan.steps[index];
    const CompiledNode& node = plan.program->nodes[step.node];
    rows.rows.push_back({&plan.program->source->nodes[step.node], node.kind, node.on_cpu});
    if (step.kind == StepKind::barrier) {
      rows.collectives.push_back({index, step.call});
    } else if (step.kind == StepKind::send) {
      const auto [slot, bytes, is_replayed] = plan.payloads[plan.sends[step.call].payload];
      rows.sends.push_back({index, slot, bytes, is_replayed});
    }
  }
  return rows;
}

}  // namespace

std::optional<SweepPlan> SweepPlan::of(const Source& source) {
  SweepPlan plan{.program = &source.program};
  std::optional<ProgramOrder> order = order_program(source.program);
  if (!order) {
    return std::nullopt;
  }
  plan.order = std::move(*order);
  plan.barriers = barriers_of(source, plan.order);
  if (!add_steps(source, plan)) {
    return std::nullopt;
  }
  plan.concurrent = source.overlap_slows
                        ? find_concurrent_collectives(source.program, plan.order, source.costs)
                        : Lists<CollectiveRange>::gather(plan.steps.size(), [](const auto&) {});
  list_messages(plan);
  cut_into_segments(plan);
  sort_steps_by_segment(plan);
  OperandLinker(plan).link();
  describe_segments(plan);
  plan.rows = rows_of(plan);
  return plan;
}

}  // namespace rankcast::engine
