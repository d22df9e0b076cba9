#include <fmt/core.h>

#include <algorithm>

#include "api/common/inputs.h"
#include "api/plan/plan_files.h"
#include "base/channel.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/msccl/export.h"
#include "plan/statistics.h"

namespace rankcast {
namespace {

constexpr const char* in_memory = "in memory";

PlanCheck check_of(const plan::Plan& plan, const plan::Verdict& verdict, PlanIdentity identity,
                   Bytes loader_most_bytes, const PlanCheckOptions& options) {
  PlanCheck check{std::move(identity)};
  const auto only_data = [](const plan::Fault& fault) {
    return fault.kind >= plan::FaultKind::fifo_deadlock;
  };
  check.postcondition_checked = plan.has_addresses && plan.collective != Collective::custom &&
                                plan.collective != Collective::barrier &&
                                std::ranges::all_of(verdict.faults, only_data);
  check.steps = static_cast<std::int64_t>(verdict.steps);
  check.target = lower_case(options.target);
  for (const plan::Fault& fault : verdict.faults) {
    check.faults.push_back({std::string(name_of(fault.kind)), fault.text});
  }
  if (verdict.correct()) {
    std::ranges::copy(proof_warnings(plan, verdict), std::back_inserter(check.warnings));
  }
  // Without a postcondition, a plan may be a fragment that is not meant to be repeated.
  if (plan.collective == Collective::custom && !options.strict) {
    std::ranges::copy(later_call_warnings(plan, verdict), std::back_inserter(check.warnings));
  } else {
    for (const plan::Fault& fault : verdict.later_calls) {
      check.faults.push_back({std::string(name_of(fault.kind)), fault.text});
    }
  }
  if (verdict.hang) {
    check.hangs_above_bytes = verdict.hang->above.count();
  }
  const auto add_above = [&](Bytes size, plan::FaultKind kind, const char* effect,
                             const std::string& detail) {
    const std::string text = fmt::format("it {} above {} ({}): {}", effect, format_size(size),
                                         counted(size.count(), "byte"), detail);
    if (options.strict) {
      check.faults.push_back({std::string(name_of(kind)), text});
    } else {
      check.warnings.push_back(fmt::format("{}: {}: {}", place_of(plan), name_of(kind), text));
    }
  };
  if (verdict.hang && verdict.hang->above < std::min(plan.most_bytes, loader_most_bytes)) {
    add_above(verdict.hang->above, plan::FaultKind::fifo_deadlock, "hangs", verdict.hang->cycle);
  }
  if (verdict.wrap && verdict.wrap->above < plan.most_bytes) {
    check.wrong_above_bytes = verdict.wrap->above.count();
    add_above(verdict.wrap->above, verdict.wrap->fault.kind, "reuses scratch unsafely",
              verdict.wrap->fault.text);
  }
  return check;
}

PlanCheck concluded(PlanCheck check, const std::vector<std::string>& objections) {
  for (const std::string& objection : objections) {
    check.faults.push_back({"limit", check.target + ": " + objection});
  }
  check.correct = check.faults.empty();
  return check;
}

PlanDescription description_of(const plan::Plan& plan, PlanIdentity identity, std::int64_t bytes) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 50;
  if (bytes < 1 || bytes > most_bytes) {
    refuse("--size", fmt::format("{} is out of range", counted(bytes, "byte")),
           "give a size such as 64K or 1G");
  }
  const plan::Statistics statistics = measure(plan, Bytes(bytes));
  PlanDescription description{std::move(identity),
                              std::string(msccl::protocol_names[static_cast<int>(plan.protocol)]),
                              bytes, plan.chunks, plan.least_bytes.count()};
  if (plan.most_bytes != Bytes::max()) {
    description.max_bytes = plan.most_bytes.count();
  }
  if (statistics.depth) {
    description.depth_steps = statistics.depth->steps;
    description.depth_hops = statistics.depth->hops;
  }
  for (std::uint32_t rank = 0; rank < plan.members; ++rank) {
    const plan::MemberWork& work = statistics.members[rank];
    const Bytes scratch =
        plan.scratch_bytes.value_or(statistics.chunk * plan.role(rank).scratch_chunks);
    description.by_rank.push_back({rank, work.lanes, static_cast<std::int64_t>(work.steps),
                                   work.sent.count(), work.received.count(), scratch.count()});
  }
  for (const auto& [ends, traffic] : statistics.traffic) {
    description.connections.push_back({ends.from, ends.to, plain_channel(ends.channel),
                                       static_cast<std::int64_t>(traffic.transfers),
                                       traffic.bytes.count()});
  }
  return description;
}

}  // namespace

PlanCheck check_plan(const std::string& path, const PlanCheckOptions& options) {
  ExaminedPlan examined = examine_plan(path, options, target_named(options.target));
  plan::PlanFile& file = examined.file;
  PlanCheck check =
      check_of(file.plan, examined.verdict, identity_of(file.plan, file.format, file.warnings),
               file.loader_most_bytes, options);
  if (check.faults.empty() && file.plan.collective == Collective::custom &&
      file.plan.has_addresses && options.collective.empty() && infer_collective(file.plan)) {
    check.warnings.push_back(
        fmt::format("{0}: its result is that of {1}; prove that with --collective {1}", path,
                    name_of(file.plan.collective)));
  }
  return concluded(std::move(check), examined.objections);
}

PlanCheck check_plan(const PlanHandle& handle, const PlanCheckOptions& options) {
  const std::optional<msccl::Target> target = target_named(options.target);
  std::optional<plan::Plan> changed;
  if (!options.collective.empty() || options.root) {
    changed = *handle.shared();
    changed->collective =
        options.collective.empty() ? changed->collective : collective_named(options.collective);
    changed->root = options.root.value_or(changed->root);
  }
  const plan::Plan& plan = changed ? *changed : *handle.shared();
  PlanCheck check = check_of(plan, verify(plan), identity_of(plan, in_memory, handle.warnings()),
                             Bytes::max(), options);
  std::vector<std::string> objections;
  if (target && check.faults.empty()) {
    const msccl::Document document = msccl::export_plan(plan, target);
    objections = loader_objections(document, *target);
    std::ranges::copy(document.warnings, std::back_inserter(check.warnings));
  }
  return concluded(std::move(check), objections);
}

PlanDescription describe_plan(const std::string& path, std::int64_t bytes,
                              const PlanOptions& options) {
  const ExaminedPlan examined = examine_plan(path, options);
  std::vector<std::string> warnings = examined.file.warnings;
  std::ranges::copy(later_call_warnings(examined.file.plan, examined.verdict),
                    std::back_inserter(warnings));
  for (const plan::Fault& fault : examined.verdict.faults) {
    const std::string text =
        fmt::format("the plan is incorrect: {}: {}", name_of(fault.kind), fault.text);
    if (fault.kind == plan::FaultKind::structure) {
      report_wrong(path, text, "correct it");
    }
    warnings.push_back(path + ": " + text);
  }
  return description_of(examined.file.plan,
                        identity_of(examined.file.plan, examined.file.format, warnings), bytes);
}

PlanDescription describe_plan(const PlanHandle& plan, std::int64_t bytes) {
  return description_of(*plan.shared(), identity_of(*plan.shared(), in_memory, plan.warnings()),
                        bytes);
}

}  // namespace rankcast
