#include "compat/astra/formats/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>

#include "base/choice.h"
#include "base/io/config.h"
#include "base/io/paths.h"
#include "base/text.h"

namespace rankcast::astra {
namespace {

constexpr std::int64_t most_chunks = 1'000'000;

struct ListKey {
  std::string_view name;
  Collective collective;
};

constexpr std::array<ListKey, 4> list_keys{{
    {"all-reduce-implementation", Collective::all_reduce},
    {"all-gather-implementation", Collective::all_gather},
    {"reduce-scatter-implementation", Collective::reduce_scatter},
    {"all-to-all-implementation", Collective::alltoall},
}};

void allow_system_keys(const Config& file) {
  file.allow_keys(
      {"all-reduce-implementation", "all-gather-implementation", "reduce-scatter-implementation",
       "all-to-all-implementation", "all-reduce-implementation-custom",
       "all-gather-implementation-custom", "reduce-scatter-implementation-custom",
       "all-to-all-implementation-custom", "per-node-custom-implementation",
       "preferred-dataset-splits", "active-chunks-per-dimension", "collective-optimization",
       "scheduling-policy", "endpoint-delay", "local-mem-bw", "peak-perf", "roofline-enabled",
       "replay-only", "trace-enabled", "track-local-mem", "local-mem-trace-filename",
       "model-shared-bus", "L", "o", "g", "G", "local-reduction-delay",
       // Older releases read these, and their files are still about.
       "boost-mode", "intra-dimension-scheduling", "inter-dimension-scheduling", "seprate-log",
       "all-reduce-implementation-chakra", "all-gather-implementation-chakra",
       "reduce-scatter-implementation-chakra", "all-to-all-implementation-chakra"});
}

Implementation read_implementation(const Config& entry) {
  const std::string name = normalized_name(entry.text());
  for (const std::string_view prefix : {"direct", "onedirect"}) {
    const auto window =
        name.starts_with(prefix) ? to_integer(name.substr(prefix.size())) : std::nullopt;
    if (!window) {
      continue;
    }
    if (*window < 1 || *window > std::numeric_limits<std::int32_t>::max()) {
      refuse(entry.place, fmt::format("{} has a window of {}", quote(entry.text()), *window),
             "give 1 or more, or no number for all peers at once");
    }
    return {Algorithm::direct, static_cast<std::uint32_t>(*window), prefix != "direct"};
  }
  // The first four are in the order of Algorithm, and so are the rest.
  constexpr std::array<std::string_view, 7> names{
      "ring",    "direct",    "halvingDoubling",   "doubleBinaryTree",
      "oneRing", "oneDirect", "oneHalvingDoubling"};
  const std::size_t index = choose(entry.text(), names, entry.place);
  return {static_cast<Algorithm>(index % 4), 0, index >= 4};
}

/// `path` as written if `path + suffix` exists, or else beside the file that names it.
std::string locate(const std::string& path, std::string_view suffix, const std::string& named_in) {
  const auto exists = [&](const std::string& name) {
    return path_exists(name + std::string(suffix)) || path_exists(name);
  };
  const std::string beside = path_in(folder_of(named_in), path);
  return !exists(path) && exists(beside) ? beside : path;
}

std::string locate_plan(const Config& value, const std::string& named_in) {
  std::string prefix = locate(value.text(), ".0.et", named_in);
  if (!path_exists(prefix + ".0.et") && !path_exists(prefix)) {
    refuse(value.place,
           fmt::format("there is no plan with the prefix {}: {}.0.et does not exist",
                       quote(value.text()), prefix),
           "give the prefix of its .et files, from the working folder or from this file's");
  }
  return prefix;
}

std::string read_custom_plan(const Config& list, const std::string& path) {
  if (list.items().size() != 1) {
    refuse(list.place,
           fmt::format("{} lists {}", list.key, counted(std::ssize(list.items()), "plan")),
           "list one plan, which covers all dimensions");
  }
  return locate_plan(list.items().front(), path);
}

void read_collectives(const Config& file, System& system, Warnings& warnings) {
  for (const auto& [name, collective] : list_keys) {
    CollectiveSetting setting;
    if (const Config* list = file.find(name)) {
      setting.place = list->place;
      for (const Config& entry : list->items()) {
        setting.by_dimension.push_back(read_implementation(entry));
      }
    }
    if (const Config* list = file.find(fmt::format("{}-custom", name))) {
      setting.custom_plan = read_custom_plan(*list, system.path);
    } else if (const Config* old = file.find(fmt::format("{}-chakra", name))) {
      setting.custom_plan = read_custom_plan(*old, system.path);
      warnings.add(fmt::format("{}: {} is read as {}-custom; current ASTRA-sim ignores it",
                               old->place, old->key, name));
    }
    if (!setting.by_dimension.empty() || !setting.custom_plan.empty()) {
      system.collectives.emplace(collective, std::move(setting));
    }
  }
}

void read_node_plans(const Config& value, System& system) {
  const std::string path = locate(value.text(), "", system.path);
  const Config file = read_yaml(path);
  for (const Config& entry : file.entries()) {
    const auto id = to_integer(entry.key);
    if (!id || *id < 0) {
      refuse(entry.place, fmt::format("{} is not a node id", quote(entry.key)),
             "write one \"ID: plan prefix\" on each line");
    }
    system.custom_plan_of_node[static_cast<std::uint64_t>(*id)] = locate_plan(entry, path);
  }
}

void read_figures(const Config& file, System& system) {
  if (const Config* value = file.find("preferred-dataset-splits")) {
    system.splits = static_cast<std::uint32_t>(value->integer(1, most_chunks));
  }
  if (const Config* value = file.find("active-chunks-per-dimension")) {
    system.active_chunks = static_cast<std::uint32_t>(value->integer(1, most_chunks));
  }
  if (const Config* value = file.find("endpoint-delay")) {
    // ASTRA-sim keeps whole nanoseconds.
    system.endpoint_delay_ns = static_cast<std::int64_t>(value->number(0, 1e9));
  }
  if (const Config* value = file.find("local-mem-bw")) {
    system.memory_gb_per_second = value->number(1e-6, 1e9);
  }
  if (const Config* value = file.find("peak-perf")) {
    system.peak_teraflops = value->number(0, 1e12);
  }
}

void read_switches(const Config& file, System& system) {
  const auto is_on = [&](std::string_view name) {
    const Config* value = file.find(name);
    return value != nullptr && value->boolean();
  };
  system.roofline = is_on("roofline-enabled");
  system.replay_only = is_on("replay-only");
  system.trace = is_on("trace-enabled");
  system.track_memory = is_on("track-local-mem");
  if (const Config* value = file.find("local-mem-trace-filename")) {
    system.memory_trace_prefix = value->text();
  }
  if (const Config* value = file.find("collective-optimization")) {
    constexpr std::array<std::string_view, 2> names{"baseline", "localBWAware"};
    system.local_bandwidth_aware = choose(value->text(), names, value->place) == 1;
  }
  if (const Config* value = file.find("scheduling-policy")) {
    // Checked only: with one collective at a time on each rank, no policy changes a time.
    constexpr std::array<std::string_view, 3> names{"FIFO", "LIFO", "EXPLICIT"};
    choose(value->text(), names, value->place);
  }
}

void warn_of_idle_keys(const Config& file, Warnings& warnings) {
  if (const Config* bus = file.find("model-shared-bus"); bus != nullptr && bus->boolean()) {
    warnings.add(fmt::format(
        "{}: model-shared-bus is not modelled, so L, o, g, G and local-reduction-delay have no "
        "effect; each message pays endpoint-delay instead",
        bus->place));
  }
  for (const std::string_view name : {"intra-dimension-scheduling", "inter-dimension-scheduling"}) {
    if (const Config* value = file.find(name)) {
      warnings.add(fmt::format("{}: {} has no effect, here as in current ASTRA-sim", value->place,
                               value->key));
    }
  }
}

}  // namespace

System read_system(const std::string& path, Warnings& warnings) {
  Config file = read_json(path);
  // ASTRA-sim skips unknown keys, so people write comments and switch keys off in this way.
  std::erase_if(file.children,
                [](const Config& entry) { return entry.key.find_first_of("_#/") == 0; });
  allow_system_keys(file);
  System system;
  system.path = path;
  read_collectives(file, system, warnings);
  if (const Config* value = file.find("per-node-custom-implementation")) {
    read_node_plans(*value, system);
  }
  read_figures(file, system);
  read_switches(file, system);
  warn_of_idle_keys(file, warnings);
  return system;
}

void check_dimensions(const CollectiveSetting& setting, std::size_t dimensions) {
  const auto& list = setting.by_dimension;
  const bool spans_all = std::ranges::any_of(list, &Implementation::spans_all);
  if (list.size() > dimensions || (!list.empty() && list.size() < dimensions && !spans_all)) {
    refuse(setting.place,
           fmt::format("the list gives {} for {}", counted(std::ssize(list), "algorithm"),
                       counted(static_cast<std::int64_t>(dimensions), "dimension")),
           "name one algorithm for each dimension of the network, or oneRing for all together");
  }
}

}  // namespace rankcast::astra
