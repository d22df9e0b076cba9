#include <fmt/core.h>

#include "api/common/inputs.h"
#include "api/plan/plan_files.h"
#include "base/io/file_guard.h"
#include "base/io/output_file.h"
#include "base/io/paths.h"
#include "base/text.h"
#include "base/unit_text.h"
#include "plan/formats/chakra/writer.h"
#include "plan/formats/msccl/export.h"
#include "plan/formats/mscclpp/writer.h"
#include "plan/instances.h"
#include "plan/structure.h"

namespace rankcast {
namespace {

std::string exported_xml(const plan::Plan& plan, std::optional<msccl::Target> target,
                         Warnings& warnings) {
  const msccl::Document document = msccl::export_plan(plan, target);
  const bool only_rccl = msccl::is_counted_by_share(plan.collective);
  const msccl::Target loader =
      target.value_or(only_rccl ? msccl::Target::rccl : msccl::Target::msccl);
  for (const std::string& objection : loader_objections(document, loader)) {
    const std::string text = fmt::format("{} would not load it: {}",
                                         msccl::target_names[static_cast<int>(loader)], objection);
    if (target) {
      refuse(place_of(plan), text,
             "use fewer ranks, chunks or channels (a built-in algorithm has fewer chunks at a "
             "smaller --size), "
             "or leave out --target to write it anyway");
    }
    warnings.add(text + "; see --target");
  }
  if (!target && plan.collective == Collective::reduce_scatter) {
    warnings.add(
        "only msccl knows its spelling of reduce-scatter; give --target for rccl or azure");
  }
  add_all(warnings, document.warnings);
  return to_xml(document);
}

/// With its XML a Chakra plan can be proved and resized. Empty if XML cannot express the plan.
std::string xml_for_metadata(const plan::Plan& plan) {
  try {
    msccl::Document document = msccl::export_plan(plan, std::nullopt);
    document.most_bytes = std::min(plan.most_bytes, msccl::unlimited_window);
    return to_xml(document);
  } catch (const Error&) {
    return "";
  }
}

std::vector<std::string> write_chakra_plan(const plan::Plan& plan, const std::string& prefix,
                                           const PlanWriteOptions& options, Warnings& warnings) {
  const auto path_of = [&](std::size_t rank) { return fmt::format("{}.{}.et", prefix, rank); };
  if (path_exists(path_of(plan.members))) {
    refuse(path_of(plan.members),
           "this file is in the way: it would be read as one more rank of the plan",
           "remove it, or choose another name");
  }
  const Bytes size(options.bytes.value_or(default_plan_bytes));
  if (size < Bytes(1) || size > msccl::unlimited_window) {
    refuse("--size", fmt::format("{} is out of range", format_size(size)),
           "give a size such as 64K or 1G");
  }
  if (!options.bytes) {
    warnings.add(fmt::format(
        "its messages are sized for {}; ASTRA-sim sends those sizes whatever a workload asks "
        "for, so give --size",
        format_size(size)));
  }
  const SoftwareCosts costs = options.cluster.build(0).cluster->costs;
  const std::vector<std::string> contents = chakra_plan::write_plan(
      plan, size, {.copy_rate = costs.copy_rate, .reduce_rate = costs.reduce_rate},
      xml_for_metadata(plan));
  std::vector<std::string> paths;
  OutputFiles files;
  for (const std::string& content : contents) {
    files.add(paths.emplace_back(path_of(paths.size())), content);
  }
  files.commit();
  return paths;
}

}  // namespace

PlanHandle builtin_plan(const std::string& collective, const BuiltinPlanOptions& options) {
  const collectives::Request request{collective_named(collective), Bytes(options.bytes),
                                     options.root};
  if (request.collective == Collective::custom || options.bytes < 0) {
    refuse("",
           fmt::format("there is no built-in {} of {}", quote(collective),
                       counted(options.bytes, "byte")),
           "name a collective such as all_reduce, and a size that is not negative");
  }
  const FileGuard guard;
  Warnings warnings;
  const ClusterHandle::Built built =
      options.cluster.build(read_options_of({.ranks = options.ranks}).ranks.value_or(0));
  add_all(warnings, built.warnings);
  std::vector<Rank> members;
  while (members.size() < options.ranks.value_or(built.cluster->gpus.size())) {
    members.emplace_back(members.size());
  }
  check_root(options.root, members.size());
  collectives::Selector selector(
      *built.cluster, {.algorithm = collectives::parse_algorithm(options.algorithm, "--algorithm")},
      warnings);
  plan::Plan plan = *selector.plan_for(members, request);
  return {std::move(plan), warnings.messages(), guard.inputs()};
}

WrittenPlan write_plan(const PlanHandle& handle, const std::string& path,
                       const PlanWriteOptions& options) {
  const FileGuard guard(handle.files());
  const plan::Plan plan = with_instances_written_out(*handle.shared());
  const std::optional<msccl::Target> target = target_named(options.target);
  const std::string name = lower_case(path);
  if (target && !name.ends_with(".xml")) {
    refuse("--target", fmt::format("it applies only to XML, and the output is {}", quote(path)),
           "leave it out");
  }
  Warnings warnings;
  add_all(warnings, handle.warnings());
  std::vector<std::string> files{path};
  std::string format;
  if (name.ends_with(".xml")) {
    format = "MSCCL XML";
    write_file(path, exported_xml(plan, target, warnings));
  } else if (name.ends_with(".json")) {
    format = "MSCCL++ JSON";
    if (handle.shared()->instances > 1 && block_setup_of(plan).has_connections) {
      warnings.add(
          "its messages became puts and signals, which take another time; `rankcast bench --plan` "
          "gives that of the file");
    }
    write_file(path, mscclpp::write_plan(plan, warnings));
  } else if (name.ends_with(".et")) {
    format = "Chakra ET";
    files = write_chakra_plan(plan, path.substr(0, path.size() - 3), options, warnings);
  } else {
    refuse(path, "its ending names no format of plans",
           "end it in .xml (MSCCL), .json (MSCCL++) or .et (Chakra)");
  }
  return {identity_of(plan, format, warnings.messages()), files};
}

}  // namespace rankcast
