#include "plan/builtin/custom_plans.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/unit_text.h"

namespace rankcast::collectives {
namespace {

std::string window_text(const plan::Plan& plan) {
  return plan.most_bytes == Bytes::max()
             ? fmt::format("from {}", format_size(plan.least_bytes))
             : fmt::format("{} to {}", format_size(plan.least_bytes), format_size(plan.most_bytes));
}

std::string label_of(const plan::Plan& plan) {
  return plan.source.empty() ? plan.name : plan.source;
}

/// MSCCL and RCCL leave such calls to the library, and MSCCL++ refuses them. Empty if none would.
std::string why_runtimes_skip(const plan::Plan& plan, const Request& request) {
  if (request.reduce_operator == ReduceOperator::average) {
    return fmt::format("the {} takes an average, for which runtimes use no plan",
                       name_of(request.collective));
  }
  if (!request.element_type) {
    return "";
  }
  const std::int64_t elements =
      request.whole_buffer.count() / std::max(bits_of(*request.element_type) / 8, 1);
  return elements % plan.chunks == 0
             ? ""
             : fmt::format("runtimes need a count that divides by its {}, and the {} has {}",
                           counted(plan.chunks, "chunk"), name_of(request.collective),
                           counted(elements, "element"));
}

}  // namespace

CustomPlans::CustomPlans(const SelectorOptions& options, Warnings& warnings)
    : options_(options), warnings_(warnings) {
  for (const auto& plan : options.plans) {
    record_of(plan).reason = plan->collective == Collective::custom
                                 ? "it does not say which collective it is"
                                 : fmt::format("there was no {}", name_of(plan->collective));
  }
  for (const auto& [id, plan] : options.plan_of_node) {
    record_of(plan).reason = fmt::format("no collective has the node id {}", id);
  }
}

CustomPlans::Record& CustomPlans::record_of(const SharedPlan& plan) {
  const auto found = std::ranges::find(records_, plan, &Record::plan);
  return found != records_.end() ? *found : records_.emplace_back(Record{.plan = plan});
}

SharedPlan CustomPlans::named_by(const Node& node) {
  if (node.plan_file.empty()) {
    const auto found = options_.plan_of_node.find(node.id);
    return found == options_.plan_of_node.end() ? nullptr : found->second;
  }
  SharedPlan& plan = files_[node.plan_file];
  if (!plan) {
    if (!options_.load_plan) {
      refuse(node.plan_file,
             fmt::format("node {} names this plan, but none can be read here", node.id),
             "remove the node's plan file");
    }
    plan = options_.load_plan(node.plan_file);
  }
  return plan;
}

CustomPlans::Record CustomPlans::judge(const SharedPlan& plan, const Request& request,
                                       std::uint32_t members, bool named) const {
  const auto kind = name_of(request.collective);
  // Whoever attaches a plan without a postcondition to a node has said what it stands for.
  if (plan->collective != request.collective &&
      !(named && plan->collective == Collective::custom)) {
    return {plan, Fit::collective,
            named ? fmt::format("it is for {}, and the node is {}", name_of(plan->collective), kind)
                  : ""};
  }
  if (plan->members != members) {
    return {plan, Fit::members,
            fmt::format("it is for {}, and the {} has {}", counted(plan->members, "rank"), kind,
                        members)};
  }
  if (has_root(plan->collective) && plan->root != request.root) {
    return {
        plan, Fit::root,
        fmt::format("its root is {}, and that of the {} is {}", plan->root, kind, request.root)};
  }
  if (request.in_place && !(*request.in_place ? plan->in_place : plan->out_of_place)) {
    return {plan, Fit::placement,
            fmt::format("it does not work {}", *request.in_place ? "in place" : "out of place")};
  }
  if (!named && !options_.ignore_size_windows &&
      (request.whole_buffer < plan->least_bytes || request.whole_buffer > plan->most_bytes)) {
    return {plan, Fit::size,
            fmt::format("its size window is {}, and the {} has {}", window_text(*plan), kind,
                        format_size(request.whole_buffer))};
  }
  if (const std::string reason = named ? "" : why_runtimes_skip(*plan, request); !reason.empty()) {
    return {plan, Fit::runtime, reason};
  }
  return {plan, Fit::used, {}};
}

/// Ties go by the text, so that the order of calls does not show.
void CustomPlans::note(const Record& outcome) {
  Record& record = record_of(outcome.plan);
  if (outcome.best > record.best ||
      (outcome.best == record.best && outcome.reason > record.reason)) {
    record = outcome;
  }
}

SharedPlan CustomPlans::choose(const SharedPlan& named, const Request& request,
                               std::uint32_t members) {
  SharedPlan chosen;
  if (named) {
    Record outcome = judge(named, request, members, true);
    if (outcome.best == Fit::used) {
      chosen = named;
    } else {
      warnings_.add(
          fmt::format("a node's plan {} was not used: {}", label_of(*named), outcome.reason));
      outcome.best = Fit::other;
    }
    note(outcome);
  }
  for (const auto& plan : options_.plans) {
    Record outcome = judge(plan, request, members, false);
    if (outcome.best == Fit::used && chosen && chosen != plan) {
      outcome = {plan, Fit::other, fmt::format("{} fits too, and comes first", label_of(*chosen))};
    } else if (outcome.best == Fit::used) {
      chosen = plan;
    }
    note(outcome);
  }
  return chosen;
}

void CustomPlans::pass_over(const SharedPlan& named, Collective collective,
                            const std::string& reason) {
  if (named) {
    warnings_.add(fmt::format("a node's plan {} was not used: {}", label_of(*named), reason));
    note({named, Fit::other, reason});
  }
  for (const auto& plan : options_.plans) {
    if (plan->collective == collective) {
      note({plan, Fit::other, reason});
    }
  }
}

std::vector<UnusedPlan> CustomPlans::unused() const {
  std::vector<UnusedPlan> unused;
  for (const auto& record : records_) {
    if (record.best != Fit::used) {
      unused.push_back({record.plan->name, record.plan->source, record.reason});
    }
  }
  std::ranges::stable_sort(unused, {}, &UnusedPlan::source);
  return unused;
}

}  // namespace rankcast::collectives
