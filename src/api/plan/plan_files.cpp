#include "api/plan/plan_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/common/inputs.h"
#include "base/choice.h"
#include "base/io/file_guard.h"
#include "base/io/input_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/chakra/reader.h"
#include "plan/formats/mscclpp/reader.h"

namespace rankcast {
namespace {

/// In lower case, without a suffix of compression.
std::string plain_file_name(const std::string& path) {
  const std::string name = lower_case(path);
  return name.ends_with(".gz") || name.ends_with(".zst") ? name.substr(0, name.rfind('.')) : name;
}

bool is_plan_prefix(const std::string& path) {
  const std::string prefix = path.ends_with(".et") ? path.substr(0, path.size() - 3) : path;
  return path_exists(prefix + ".0.et") || path_exists(prefix + ".0.et.gz") ||
         path_exists(prefix + ".0.et.zst");
}

void read_plan_file(const std::string& path, std::optional<msccl::Target> target,
                    ExaminedPlan& examined) {
  if (!plan_exists(path)) {
    refuse(
        path, is_folder(path) ? "this is a folder" : "there is no such plan",
        "name an MSCCL XML file, an MSCCL++ JSON file, or the prefix of a Chakra plan's .et files");
  }
  const bool is_chakra =
      plain_file_name(path).ends_with(".et") || !path_exists(path) || is_folder(path);
  std::string content = is_chakra ? "" : read_text_file(path);
  const bool is_xml =
      !is_chakra && !plain_file_name(path).ends_with(".json") && !trim(content).starts_with('{');
  if (is_xml || trim(content).starts_with('<')) {
    const msccl::Document document = msccl::parse_xml(content, path);
    examined.file = to_plan(document);
    examined.objections =
        target ? loader_objections(document, *target) : std::vector<std::string>();
    if (const auto caution = target ? root_caution(document) : std::nullopt) {
      examined.file.warnings.push_back(path + ": " + *caution);
    }
    return;
  }
  if (target) {
    refuse("--target", fmt::format("{} is not MSCCL XML, which alone that loader reads", path),
           "leave out --target, or convert the plan with it");
  }
  examined.file =
      is_chakra ? chakra_plan::read_plan(path) : mscclpp::read_plan(std::move(content), path);
}

/// Returns false if the collective had to be inferred, and none fits.
bool settle_collective(plan::PlanFile& file, const PlanOptions& options) {
  plan::Plan& plan = file.plan;
  if (!options.collective.empty()) {
    plan.collective = collective_named(options.collective);
  }
  check_root(options.root.value_or(0), plan.members);
  const bool infers = options.collective.empty() && !file.states_collective;
  const bool found = plan.has_addresses && (infers || has_root(plan.collective)) &&
                     infer_collective(plan, infers ? std::nullopt : std::optional(plan.collective));
  plan.root = options.root.value_or(plan.root);
  if (infers && found) {
    file.warnings.push_back(fmt::format("{}: it names no collective; its steps show it to be {}",
                                        plan.source, name_of(plan.collective)));
  }
  return found || !infers;
}

void throw_if_incorrect(const std::string& path, const plan::Verdict& verdict) {
  if (!verdict.correct()) {
    const plan::Fault& first = verdict.faults[0];
    report_wrong(path,
                 fmt::format("the plan is incorrect: {}: {}", name_of(first.kind), first.text),
                 fmt::format("correct it; 'rankcast plan check {}' lists its faults", path));
  }
}

/// Readies a correct plan for simulation, and returns what its user should know.
std::vector<std::string> prepare_for_timing(ExaminedPlan& examined) {
  plan::Plan& plan = examined.file.plan;
  std::optional<plan::SizeHang> hang = examined.verdict.hang;
  if (examined.file.timing) {
    plan.messaging = *examined.file.timing;
    const plan::Verdict verdict = plan.messaging.depth > 0 ? verify(plan) : plan::Verdict();
    throw_if_incorrect(plan.source, verdict);
    plan.messaging.depth_up_to = verdict.hang ? verdict.hang->above : Bytes::max();
  } else if (hang) {
    plan.messaging.depth_up_to = hang->above;
  }
  std::vector<std::string> warnings = examined.file.warnings;
  std::ranges::copy(proof_warnings(plan, examined.verdict), std::back_inserter(warnings));
  std::ranges::copy(later_call_warnings(plan, examined.verdict), std::back_inserter(warnings));
  if (const auto& wrap = examined.verdict.wrap; wrap && wrap->above < plan.most_bytes) {
    warnings.push_back(
        fmt::format("{}: above {} it reuses scratch unsafely, and may give a wrong result",
                    plan.source, format_size(wrap->above)));
  }
  if (hang && hang->above < plan.most_bytes) {
    warnings.push_back(
        fmt::format("{}: in MSCCL it hangs above {}; larger sizes are timed as if its connections "
                    "never filled up",
                    plan.source, format_size(hang->above)));
  }
  return warnings;
}

/// Other JSON, such as results, often lies beside plans.
bool looks_like_plan(const std::string& path) {
  const UnguardedReads sniffing;
  const std::string name = plain_file_name(path);
  return name.ends_with(".xml") || name.ends_with(".0.et") ||
         (name.ends_with(".json") &&
          read_text_file(path).find("\"threadblocks\"") != std::string::npos);
}

}  // namespace

bool plan_exists(const std::string& path) {
  return (path_exists(path) && !is_folder(path)) || is_plan_prefix(path);
}

std::optional<msccl::Target> target_named(const std::string& name) {
  if (name.empty()) {
    return std::nullopt;
  }
  return static_cast<msccl::Target>(choose(name, msccl::target_names, "--target"));
}

ExaminedPlan examine_plan(const std::string& path, const PlanOptions& options,
                          std::optional<msccl::Target> target) {
  ExaminedPlan examined;
  read_plan_file(path, target, examined);
  plan::PlanFile& file = examined.file;
  if (file.plan.name.empty()) {
    const std::string name = path.substr(folder_of(path).size());
    file.plan.name = name.substr(0, name.find('.', 1));
  }
  const bool has_collective = settle_collective(file, options);
  examined.verdict = file.faults.empty() ? verify(file.plan) : plan::Verdict{file.faults};
  if (!has_collective && examined.verdict.correct()) {
    examined.verdict.faults.push_back({plan::FaultKind::postcondition,
                                       "the file names no collective, and its result is that of no "
                                       "known one; name the intended one to see "
                                       "what is wrong, or 'custom' if there is none"});
  }
  return examined;
}

std::vector<std::string> proof_warnings(const plan::Plan& plan, const plan::Verdict& verdict) {
  std::vector<std::string> warnings = verdict.warnings;
  if (!plan.has_addresses) {
    warnings.emplace_back(
        "its nodes do not say which data they move, so its postcondition and races are unchecked");
  } else if (plan.collective == Collective::custom) {
    warnings.emplace_back("it has no known postcondition, so its result is unchecked");
  }
  for (std::string& warning : warnings) {
    warning = place_of(plan) + ": " + warning;
  }
  return warnings;
}

std::vector<std::string> later_call_warnings(const plan::Plan& plan, const plan::Verdict& verdict) {
  if (verdict.later_calls.empty()) {
    return {};
  }
  return {
      fmt::format("{}: later calls can go wrong: {}; 'plan convert' writes a mended copy "
                  "where it can",
                  place_of(plan), verdict.later_calls[0].text)};
}

PlanIdentity identity_of(const plan::Plan& plan, std::string format,
                         std::vector<std::string> warnings) {
  return {plan.name,
          plan.source,
          std::move(format),
          std::string(name_of(plan.collective)),
          has_root(plan.collective) ? std::optional(plan.root) : std::nullopt,
          plan.members,
          plan.in_place,
          plan.out_of_place,
          std::move(warnings)};
}

PlanHandle load_plan(const std::string& path, const PlanOptions& options) {
  const FileGuard guard;
  ExaminedPlan examined = examine_plan(path, options);
  throw_if_incorrect(path, examined.verdict);
  std::vector<std::string> warnings = prepare_for_timing(examined);
  return {std::move(examined.file.plan), std::move(warnings), guard.inputs()};
}

std::vector<PlanHandle> load_plans(const std::string& path, const std::string& collective) {
  if (!is_folder(path) || is_plan_prefix(path)) {
    return {load_plan(path)};
  }
  const std::string folder = path.ends_with('/') ? path : path + '/';
  std::vector<std::string> names = file_names_in(folder);
  std::ranges::sort(names);
  std::vector<PlanHandle> plans;
  for (const std::string& name : names) {
    if (looks_like_plan(folder + name)) {
      plans.push_back(load_plan(folder + name));
    }
  }
  if (!collective.empty()) {
    const Collective wanted = collective_named(collective);
    std::erase_if(plans,
                  [&](const PlanHandle& plan) { return plan.shared()->collective != wanted; });
  }
  if (plans.empty()) {
    refuse(path,
           "this folder holds no plan" + (collective.empty() ? "" : " for " + quote(collective)),
           "name a folder with MSCCL XML, MSCCL++ JSON or Chakra plans");
  }
  return plans;
}

void add_system_plans(const astra::System& system, collectives::SelectorOptions& selection,
                      Warnings& warnings) {
  // The key that names a plan says what it is for, and ASTRA-sim knows no size window.
  const auto load = [&](const std::string& path, std::optional<Collective> collective) {
    const PlanHandle handle = load_plan(path);
    add_all(warnings, handle.warnings());
    auto plan = std::make_shared<plan::Plan>(*handle.shared());
    if (plan->collective == Collective::custom) {
      plan->collective = collective.value_or(Collective::custom);
    }
    plan->least_bytes = Bytes();
    plan->most_bytes = Bytes::max();
    return plan;
  };
  for (const auto& [collective, setting] : system.collectives) {
    if (!setting.custom_plan.empty()) {
      selection.plans.push_back(load(setting.custom_plan, collective));
    }
  }
  std::map<std::string, collectives::SharedPlan> by_path;
  for (const auto& [id, path] : system.custom_plan_of_node) {
    collectives::SharedPlan& plan = by_path[path];
    plan = plan ? plan : load(path, std::nullopt);
    selection.plan_of_node[id] = plan;
  }
}

}  // namespace rankcast
