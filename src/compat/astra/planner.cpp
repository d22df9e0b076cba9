#include "compat/astra/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <tuple>

#include "base/text.h"
#include "base/unit_text.h"
#include "compat/astra/native_plan.h"
#include "compat/astra/phase_flaws.h"
#include "compat/astra/protocol.h"
#include "plan/lower.h"
#include "plan/outline.h"

namespace rankcast::astra {
namespace {

constexpr std::uint32_t all_dimensions = 0xffff'ffff;

/// Why ASTRA-sim hangs, crashes or skips steps on this chunk phases; empty if it does not.
std::string failure_of(const ChunkPhases& chunk_phases) {
  for (const Phase& phase : chunk_phases.phases) {
    const bool halves = phase.algorithm == Algorithm::halving_doubling;
    if (halves && phase.collective == Collective::alltoall) {
      return "ASTRA-sim's halvingDoubling has no all-to-all";
    }
    if ((halves || phase.algorithm == Algorithm::double_binary_tree) &&
        !std::has_single_bit(phase.size)) {
      return fmt::format("ASTRA-sim's {} needs a power of two, not {} ranks",
                         halves ? "halvingDoubling" : "doubleBinaryTree", phase.size);
    }
  }
  return "";
}

/// As in plan::Symmetry. Empty if the plan has no such symmetry.
std::vector<std::uint32_t> shifted_digits(const ChunkPhases& chunk_phases,
                                          std::span<const std::uint32_t> dimensions) {
  std::vector<std::uint32_t> digits;
  std::size_t phases_placed = 0;
  std::uint32_t stride = 1;
  for (const std::uint32_t size : dimensions) {
    bool halves = false;
    bool turns = false;
    for (const Phase& phase : chunk_phases.phases) {
      if (phase.stride == stride && phase.size == size &&
          phase.algorithm != Algorithm::double_binary_tree) {
        (phase.algorithm == Algorithm::halving_doubling ? halves : turns) = true;
        ++phases_placed;
      }
    }
    if (halves && turns) {
      return {};
    }
    digits.insert(digits.end(), halves ? std::countr_zero(size) : 1, halves ? 2 : size);
    stride *= size;
  }
  const bool is_plain =
      !chunk_phases.subgroup && !chunk_phases.handshakes && stride == chunk_phases.members;
  return is_plain && phases_placed == chunk_phases.phases.size() ? digits
                                                                 : std::vector<std::uint32_t>();
}

/// ASTRA-sim takes the group "0" for no group.
bool names_no_group(const Group& group) { return group.name.empty() || group.name == "0"; }

Bytes whole_buffer_of(const CollectiveCall& call) {
  return whole_buffer(call.node.collective, call.node.bytes.value_or(Bytes()),
                      static_cast<std::uint32_t>(call.group.members.size()));
}

void count_call(const CollectiveCall& call, collectives::PlanUse& use) {
  const Bytes bytes = whole_buffer_of(call);
  use.collective = call.node.collective;
  use.least_bytes = use.calls++ == 0 ? bytes : std::min(use.least_bytes, bytes);
  use.most_bytes = std::max(use.most_bytes, bytes);
}

}  // namespace

AstraPlanner::AstraPlanner(const System& system, const Cluster& cluster, PlannerOptions options,
                           Flaws& flaws, Warnings& warnings)
    : system_(system),
      cluster_(cluster),
      options_(std::move(options)),
      flaws_(flaws),
      warnings_(warnings),
      chunk_phases_(system, options_.network) {}

AstraPlanner::SharedSchedule AstraPlanner::schedule(const CollectiveCall& call) {
  const Node& node = call.node;
  if (const std::string& prefix = plan_of_node(node); !prefix.empty()) {
    return custom_schedule(prefix, call);
  }
  if (!node.plan_file.empty() || has_user_plan(call)) {
    return selector().schedule(call);
  }
  if (node.pair_sizes) {
    return substitute(call, "ASTRA-sim has no all-to-all with uneven sizes");
  }
  const auto setting = system_.collectives.find(node.collective);
  if (setting == system_.collectives.end()) {
    return substitute(call, fmt::format("{} names no algorithm for {}, on which ASTRA-sim stops",
                                        system_.path, name_of(node.collective)));
  }
  const std::string& prefix = setting->second.custom_plan;
  return prefix.empty() ? native_schedule(call, setting->second) : custom_schedule(prefix, call);
}

std::vector<collectives::PlanUse> AstraPlanner::uses() const {
  collectives::PlanUses uses;
  const auto add = [&](const Known& known, const std::string& source) {
    collectives::PlanUse use = known.use;
    use.name = known.schedule->algorithm;
    use.source = source;
    use.members = known.schedule->members;
    uses.add(use);
  };
  for (const auto& [chunk_phases, known] : native_) {
    if (known.schedule) {
      add(known, "");
    }
  }
  for (const auto& [prefix, known] : custom_) {
    add(known, prefix);
  }
  if (selector_) {
    std::ranges::for_each(selector_->uses(), [&](const auto& use) { uses.add(use); });
  }
  return uses.list();
}

std::vector<collectives::UnusedPlan> AstraPlanner::unused_plans() {
  return options_.selection.plans.empty() ? std::vector<collectives::UnusedPlan>()
                                          : selector().unused_plans();
}

const std::string& AstraPlanner::plan_of_node(const Node& node) const {
  static const std::string none;
  const auto found = system_.custom_plan_of_node.find(node.id);
  return found == system_.custom_plan_of_node.end() ? none : found->second;
}

bool AstraPlanner::has_user_plan(const CollectiveCall& call) {
  const std::vector<collectives::SharedPlan>& plans = options_.selection.plans;
  if (plans.empty()) {
    return false;
  }
  const collectives::Request request{call.node.collective, whole_buffer_of(call), call.node.root};
  return std::ranges::count(plans, selector().plan_for(call.group.members, request)) > 0;
}

AstraPlanner::SharedSchedule AstraPlanner::custom_schedule(const std::string& prefix,
                                                           const CollectiveCall& call) {
  auto& [known, use] = custom_[prefix];
  if (!known) {
    known = lower_plan(options_.read_custom_plan(prefix));
    flaws_.add(Flaw::plan_ignores_size,
               fmt::format("{} runs node {}, of {}", prefix, call.node.id,
                           format_size(call.node.bytes.value_or(Bytes()))));
  }
  if (known->members != call.group.members.size()) {
    report_wrong(
        system_.path,
        fmt::format("the plan {} is for {}, but node {} runs it on {}", quote(prefix),
                    counted(known->members, "rank"), call.node.id, call.group.members.size()),
        "give that collective a plan for its own number of ranks");
  }
  count_call(call, use);
  return known;
}

AstraPlanner::SharedSchedule AstraPlanner::native_schedule(const CollectiveCall& call,
                                                           const CollectiveSetting& setting) {
  const Node& node = call.node;
  const std::uint32_t involved =
      names_no_group(call.group) ? node.dimensions.value_or(all_dimensions) : all_dimensions;
  const std::size_t dimensions = options_.network.dimensions.size();
  const std::size_t listed = setting.by_dimension.size();
  // A short list does no harm to subgroups, or to collectives that stay within it.
  if (listed > dimensions || (call.group.members.size() == options_.network.ranks() &&
                              listed < dimensions && listed < 32 && involved >> listed != 0)) {
    check_dimensions(setting, dimensions);
  }

  const auto [known, is_new] =
      native_.try_emplace(chunk_phases_.make(node.collective, node.bytes.value_or(Bytes()),
                                             call.group.members, involved, setting.by_dimension));
  const ChunkPhases& chunk_phases = known->first;
  if (is_new && failure_of(chunk_phases).empty()) {
    known->second.schedule = lower_recipe(chunk_phases, call);
  }
  if (!known->second.schedule) {
    return substitute(call, failure_of(chunk_phases));
  }
  if (chunk_phases.subgroup && listed > 1 && !flaws_.has(Flaw::flat_subgroup) &&
      std::ranges::any_of(setting.by_dimension, [](const Implementation& implementation) {
        return implementation.algorithm != Algorithm::ring;
      })) {
    flaws_.add(Flaw::flat_subgroup, fmt::format("group {} ignores the algorithms at {}",
                                                quote(call.group.name), setting.place));
  }
  count_call(call, known->second.use);
  return chunk_phases.subgroup ? known->second.schedule
                               : in_listed_order(known->second.schedule, call);
}

AstraPlanner::SharedSchedule AstraPlanner::lower_recipe(const ChunkPhases& chunk_phases,
                                                        const CollectiveCall& call) {
  if (chunk_phases.phases.empty() && chunk_phases.members > 1) {
    warnings_.add(fmt::format(
        "the involved_dim of node {} selects no dimension, so it takes no time", call.node.id));
  }
  if (chunk_phases.memory_bytes_per_second == 0 &&
      std::ranges::any_of(chunk_phases.phases, &Phase::reduces)) {
    warnings_.add(fmt::format("{} has no local-mem-bw, so reductions take no time", system_.path));
  }
  add_phase_flaws(chunk_phases, call.node, system_, flaws_);
  if (!options_.network.congestion_aware) {
    add_sharing_flaw(chunk_phases, call.node, cluster_.grid, flaws_);
  }
  const QueueForm form = options_.fix_queue_order
                             ? fastest_form(chunk_phases, options_.network.congestion_aware)
                             : QueueForm::competing_chunks;
  queues_can_deadlock_ = queues_can_deadlock_ ||
                         (form == QueueForm::competing_chunks && chunk_phases.phases.size() > 1 &&
                          chunk_phases.chunks > chunk_phases.queue_capacity);
  plan::Plan plan = native_plan(chunk_phases, form);
  std::vector<std::uint32_t> digits = shifted_digits(chunk_phases, options_.network.dimensions);
  if (digits.empty() || plan.members < options_.selection.least_for_outline) {
    return lower_plan(plan);
  }
  return std::make_shared<const plan::Schedule>(
      plan::outlined(std::make_shared<const plan::Plan>(std::move(plan)), Bytes(), {},
                     {.digits = std::move(digits)}));
}

AstraPlanner::SharedSchedule AstraPlanner::lower_plan(const plan::Plan& plan) const {
  // Every move has its own size.
  plan::Schedule schedule = plan::lower(plan, Bytes());
  return std::make_shared<const plan::Schedule>(
      options_.network.handshakes ? with_handshakes(schedule) : std::move(schedule));
}

AstraPlanner::SharedSchedule AstraPlanner::in_listed_order(const SharedSchedule& by_rank,
                                                           const CollectiveCall& call) {
  SharedSchedule& known = reordered_[{by_rank.get(), call.group_id}];
  if (!known) {
    known = std::ranges::is_sorted(call.group.members)
                ? by_rank
                : std::make_shared<const plan::Schedule>(
                      renumbered(*plan::in_full(by_rank), call.group.members));
  }
  return known;
}

AstraPlanner::SharedSchedule AstraPlanner::substitute(const CollectiveCall& call,
                                                      const std::string& reason) {
  SharedSchedule schedule = selector().schedule(call);
  warnings_.add(fmt::format("{}; Rankcast's {} ran instead", reason, schedule->algorithm));
  return schedule;
}

collectives::Selector& AstraPlanner::selector() {
  if (!selector_) {
    selector_.emplace(cluster_, options_.selection, warnings_);
  }
  return *selector_;
}

}  // namespace rankcast::astra
